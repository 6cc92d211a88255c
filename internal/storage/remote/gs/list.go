package gs

import (
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/arrayfs/arrayfs/internal/storage/remote/backend"
)

// A listing is the answer of objects.list, with only listedFields.
type listing struct {
	Kind          string
	NextPageToken string
	Prefixes      []string
	Items         []struct {
		Name, Generation, ContentEncoding string
		Size                              int64 `json:",string"`
		// TimeCreated is when this generation was written.
		TimeCreated time.Time
	}
}

const listedFields = "kind,nextPageToken,prefixes,items(name,generation,contentEncoding,size,timeCreated)"

func (b *bucket) List(ctx context.Context, q backend.Query) (backend.Page, error) {
	query := url.Values{"prefix": {q.Dir + q.Prefix}, "maxResults": {strconv.Itoa(q.Limit)}, "fields": {listedFields}, "prettyPrint": {"false"}}
	if !q.Deep {
		query.Set("delimiter", "/")
	}
	if q.After != "" {
		query.Set("startOffset", q.After) // It includes that key.
	}
	if q.Token != "" {
		query.Set("pageToken", q.Token)
	}
	var listed listing
	seen, err := b.client.List(ctx, b.endpoint+"/storage/v1/b/"+b.name+"/o?"+query.Encode(), func(body []byte) error {
		if err := json.Unmarshal(body, &listed); err != nil || listed.Kind == "storage#objects" {
			return err
		}
		return errors.New("it is of another kind")
	})
	if err != nil {
		return backend.Page{}, err
	}
	p := backend.Page{Next: listed.NextPageToken}
	for _, o := range listed.Items {
		if q.After != "" && o.Name == q.After {
			continue
		}
		item, modified := backend.Item{Part: strings.TrimPrefix(o.Name, q.Dir)}, o.TimeCreated.UTC().Truncate(time.Second)
		if o.Size > 0 && o.Generation != "" {
			item.Version = &backend.Version{Size: o.Size, ETag: etag(o.Generation), Modified: modified, Seen: seen, Encoding: strings.ToLower(o.ContentEncoding)}
		}
		if p.Items = append(p.Items, item); modified.After(p.Newest) {
			p.Newest = modified
		}
	}
	for _, prefix := range listed.Prefixes {
		p.Items = append(p.Items, backend.Item{Part: strings.TrimSuffix(strings.TrimPrefix(prefix, q.Dir), "/"), IsDir: true})
	}
	return p, nil
}
