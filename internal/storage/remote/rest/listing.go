package rest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/arrayfs/arrayfs/internal/storage/remote/backend"
)

// maxPage bounds a page of a bucket's listing. A thousand names with all their metadata take 10 MB.
const maxPage = 64 << 20

// List hands one page of a bucket's listing to parse, and returns the server's time.
func (c *Client) List(ctx context.Context, url string, parse func([]byte) error) (time.Time, error) {
	request, err := NewRangeRequest(ctx, url, backend.Range{Whole: true})
	if err != nil {
		return time.Time{}, err
	}
	r, err := c.Do(request)
	if answer, ok := errors.AsType[*backend.Error](err); ok && answer.Kind == backend.Absent {
		// A prefix with no keys gives an empty page.
		answer.Kind, answer.Text = backend.NoStore, "there is no such bucket or container: "+answer.Text
	}
	if err != nil {
		return time.Time{}, err
	}
	defer r.Body.Close()
	body, err := io.ReadAll(io.LimitReader(backend.Watch(ctx, r.Body), maxPage+1))
	if err != nil {
		return time.Time{}, fmt.Errorf("the listing broke off: %w", err)
	}
	if len(body) > maxPage {
		err = fmt.Errorf("it is past the limit of %d MiB", maxPage>>20)
	} else {
		err = parse(body)
	}
	if err != nil {
		return time.Time{}, backend.Permanent(fmt.Errorf("the server's answer is not a page of a listing: %w", err))
	}
	return ServerTime(r.Header), nil
}
