package remote

import (
	"context"
	"sync"

	"github.com/arrayfs/arrayfs/internal/storage/remote/backend"
)

// askedPerPage is how many names of one prefix are asked for one by one before a
// page of its listing is tried. It bounds what listings that do not help can cost.
const askedPerPage = 32

// A prelisting lets a long run of names in one prefix, such as a brace range, learn
// their versions from listings, a thousand to a request.
type prelisting struct {
	mu      sync.Mutex // held during a listing, which may spare those who wait their own request
	asked   int
	refused bool
}

// prelist is called before the version of the object at an address is looked up.
func (s *client) prelist(ctx context.Context, at address) {
	parent := at.join("..", true)
	shared, _ := s.prelistings.LoadOrStore(parent.id(), new(prelisting))
	v := shared.(*prelisting)
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.refused || s.knows(at) {
		return
	}
	if v.asked++; v.asked%askedPerPage != 0 {
		return
	}
	var p backend.Page
	_, err := try(ctx, newStopwatch(s.Timeout), s.Timeout/stallsPerTimeout, func(a *attempt) (err error) {
		p, err = parent.list(a, backend.Query{After: at.key, Limit: backend.PageSize})
		return err
	})
	v.refused = err != nil && ctx.Err() == nil && !worthRetrying(err, true)
	d := &dir{client: s, at: parent}
	for _, it := range p.Items {
		if it.Version != nil && backend.IsPlain(it.Part) {
			_, _ = d.listed(ctx, item{Item: it})
		}
	}
}

func (s *client) knows(at address) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := s.known[at.id()]
	if l == nil {
		return false
	}
	_, answered := l.answer.Peek()
	return answered
}
