package rest

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/arrayfs/arrayfs/internal/storage/remote/backend"
)

// renewal returns when the quotas that a RateLimit header calls spent are renewed. In
// `"api";r=0;t=55`, r requests are left for the next t seconds (draft-ietf-httpapi-ratelimit-headers).
func renewal(h http.Header) (wait time.Duration, spent bool) {
	for quota := range strings.SplitSeq(strings.Join(h.Values("RateLimit"), ","), ",") {
		parameters := map[string]string{}
		for parameter := range strings.SplitSeq(quota, ";") {
			name, value, _ := strings.Cut(parameter, "=")
			parameters[strings.TrimSpace(name)] = strings.TrimSpace(value)
		}
		if seconds, err := strconv.ParseUint(parameters["t"], 10, 31); err == nil && parameters["r"] == "0" {
			wait, spent = max(wait, time.Duration(seconds+1)*time.Second), true // The server may have rounded down.
		}
	}
	return wait, spent
}

// A hold keeps requests from a server whose quota is spent.
type hold struct {
	until  time.Time
	answer backend.Error
}

// held returns the answer that a request would get, if the server has said that it would refuse.
func (c *Client) held(request *http.Request) error {
	known, ok := c.holds.Load(Origin(request.URL))
	if !ok {
		return nil
	}
	h := known.(hold)
	if h.answer.RetryAfter = time.Until(h.until); h.answer.RetryAfter <= 0 {
		return nil
	}
	return &h.answer
}

// WithOwnQuota returns a client on the same connections, for requests that the server counts apart.
func (c *Client) WithOwnQuota() *Client {
	return &Client{HTTP: c.HTTP, explain: c.explain, routes: c.routes}
}
