package remote

import (
	"context"
	"time"

	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// maxSurveyedPages bounds what the time of a dataset may cost.
const maxSurveyedPages = 10

// Survey implements source.Surveyed. Only a bucket lists times.
func (d *dir) Survey(ctx context.Context) (source.Origin, error) {
	at, isS3 := d.at.(s3Address)
	var seen source.Origin
	var p page
	for i := 0; isS3 && i < maxSurveyedPages; i++ {
		token := p.next
		err := d.client.retry(ctx, at, func(a *attempt) (err error) {
			p, err = at.listBelow(a, token)
			return err
		})
		if isSettled(err) {
			break
		} else if err != nil {
			return source.Origin{}, err
		}
		if seen = seen.With(source.Origin{ModTime: p.newest}); p.next == "" && !seen.ModTime.IsZero() {
			return seen, nil
		} else if p.next == "" {
			break
		}
	}
	return source.Origin{ModTime: time.Now()}, nil
}
