package s3

import (
	"context"
	"net"
	"sync"
)

// connections are the open ones of a client that has no way to close them.
type connections struct{ open sync.Map }

type dialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

func (all *connections) dialer(dial dialFunc) dialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		c := &connection{conn, all}
		all.open.Store(c, nil)
		return c, nil
	}
}

func (all *connections) close() {
	for c := range all.open.Range {
		c.(*connection).Close()
	}
}

type connection struct {
	net.Conn
	all *connections
}

func (c *connection) Close() error {
	c.all.open.Delete(c)
	return c.Conn.Close()
}
