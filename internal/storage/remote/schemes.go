package remote

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/remote/az"
	"github.com/arrayfs/arrayfs/internal/storage/remote/backend"
	"github.com/arrayfs/arrayfs/internal/storage/remote/gs"
	"github.com/arrayfs/arrayfs/internal/storage/remote/hub"
	"github.com/arrayfs/arrayfs/internal/storage/remote/s3"
	"github.com/arrayfs/arrayfs/internal/storage/remote/web"
)

// schemes has a line for each kind of URL.
var schemes = map[string]func(backend.Options) (backend.Service, error){
	"az":    az.New,
	"gs":    gs.New,
	"hf":    hub.New,
	"http":  web.New,
	"https": web.New,
	"s3":    s3.New,
}

// services are a client's, by scheme. Each is made when it is first needed.
type services map[string]func() (backend.Service, error)

func newServices(o backend.Options) services {
	all := services{}
	for scheme, start := range schemes {
		all[scheme] = sync.OnceValues(func() (backend.Service, error) { return start(o) })
	}
	return all
}

func (all services) parse(location string) (at address, err error) {
	scheme, _, _ := strings.Cut(location, "://")
	start, ok := all[strings.ToLower(scheme)]
	if !ok {
		return at, fault.Unsupportedf("%s: only these kinds of URL can be read: %s; for another store, use its https address, or s3:// with --endpoint-url",
			Redact(location), strings.Join(slices.Sorted(maps.Keys(schemes)), ", "))
	}
	service, err := start()
	if err != nil {
		return at, err
	}
	if at.store, at.key, err = service.Parse(location); err == nil && at.isListed() && slices.Contains(strings.Split(at.key, "/"), "..") {
		at = address{store: at.store}.join(at.key, at.isDir())
	}
	return at, err
}

// Redact removes the user, password and query from every URL in text.
func Redact(text string) string { return backend.Redact(text) }
