package remote

import (
	"context"
	"time"

	"github.com/arrayfs/arrayfs/internal/storage/remote/backend"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// maxSurveyedPages bounds what the time of a dataset may cost.
const maxSurveyedPages = 10

// Survey implements source.Surveyed. A web server lists no times, and all of a commit has one.
func (d *dir) Survey(ctx context.Context) (source.Origin, error) {
	at := d.at
	var seen source.Origin
	var p backend.Page
	for i := 0; at.isListed() && i < maxSurveyedPages; i++ {
		token := p.Next
		err := d.client.retry(ctx, at, func(a *attempt) (err error) {
			p, err = at.list(a, backend.Query{Deep: !at.isFixed(), Token: token, Limit: backend.PageSize})
			return err
		})
		if isSettled(err) {
			break
		} else if err != nil {
			return source.Origin{}, err
		}
		if seen = seen.With(source.Origin{ModTime: p.Newest}); p.Next == "" && !seen.ModTime.IsZero() {
			return seen, nil
		} else if p.Next == "" {
			break
		}
	}
	return source.Origin{ModTime: time.Now()}, nil
}
