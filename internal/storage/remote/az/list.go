package az

import (
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/arrayfs/arrayfs/internal/storage/remote/backend"
	"github.com/arrayfs/arrayfs/internal/storage/remote/rest"
)

// A listing is the answer of List Blobs.
type listing struct {
	XMLName    xml.Name `xml:"EnumerationResults"`
	Blobs      []blob   `xml:"Blobs>Blob"`
	Prefixes   []name   `xml:"Blobs>BlobPrefix>Name"`
	NextMarker string
}

type blob struct {
	Name         name
	Size         int64  `xml:"Properties>Content-Length"`
	ETag         string `xml:"Properties>Etag"`
	Modified     string `xml:"Properties>Last-Modified"`
	Encoding     string `xml:"Properties>Content-Encoding"`
	ResourceType string `xml:"Properties>ResourceType"`
	Metadata     struct {
		Entries []metadatum `xml:",any"`
	}
}

type metadatum struct {
	XMLName xml.Name
	Value   string `xml:",chardata"`
}

func (b blob) isDirectory() bool {
	return b.Size == 0 && (b.ResourceType == "directory" || slices.ContainsFunc(b.Metadata.Entries, func(m metadatum) bool {
		return strings.EqualFold(m.XMLName.Local, folderMark) && strings.EqualFold(m.Value, "true")
	}))
}

// A name is percent-encoded if XML cannot hold it.
type name string

func (n *name) UnmarshalXML(d *xml.Decoder, start xml.StartElement) error {
	var element struct {
		Encoded bool   `xml:",attr"`
		Text    string `xml:",chardata"`
	}
	err := d.DecodeElement(&element, &start)
	if err == nil && element.Encoded {
		element.Text, err = url.PathUnescape(element.Text)
	}
	*n = name(element.Text)
	return err
}

func (c *container) List(ctx context.Context, q backend.Query) (backend.Page, error) {
	query := "?restype=container&comp=list&include=metadata&maxresults=" + strconv.Itoa(q.Limit)
	if prefix := q.Dir + q.Prefix; prefix != "" {
		query += "&prefix=" + rest.Escape(prefix)
	}
	if !q.Deep {
		query += "&delimiter=%2F"
	}
	if q.Token != "" {
		query += "&marker=" + rest.Escape(q.Token)
	}
	var listed listing
	seen, err := c.client.List(ctx, c.endpoint+"/"+c.name+query, func(body []byte) error { return xml.Unmarshal(body, &listed) })
	if err != nil {
		return backend.Page{}, err
	}
	p := backend.Page{Next: listed.NextMarker}
	for _, b := range listed.Blobs {
		item := backend.Item{Part: strings.TrimPrefix(string(b.Name), q.Dir)}
		if item.IsDir = b.isDirectory() && item.Part != ""; item.IsDir && q.Deep {
			continue
		}
		modified, _ := http.ParseTime(b.Modified)
		if tag := backend.BareETag(b.ETag); tag != "" && b.Size > 0 { // A listing leaves out the quotes.
			item.Version = &backend.Version{Size: b.Size, ETag: `"` + tag + `"`, Modified: modified, Seen: seen, Encoding: strings.ToLower(b.Encoding)}
		}
		if p.Items = append(p.Items, item); modified.After(p.Newest) {
			p.Newest = modified
		}
	}
	for _, prefix := range listed.Prefixes {
		p.Items = append(p.Items, backend.Item{Part: strings.TrimSuffix(strings.TrimPrefix(string(prefix), q.Dir), "/"), IsDir: true})
	}
	if len(p.Items) == 0 && cmp.Or(p.Next, q.Token, q.Prefix) == "" && q.Dir != "" && !q.Deep {
		return c.emptyDirectory(ctx, q.Dir)
	}
	return p, nil
}

// emptyDirectory tells a directory with nothing in it, which Azure can have, from
// an absent one. It lists as a bucket's would, with an object that marks it.
func (c *container) emptyDirectory(ctx context.Context, dir string) (backend.Page, error) {
	switch _, err := c.Stat(ctx, strings.TrimSuffix(dir, "/")); {
	case errors.Is(err, backend.ErrDirectory):
		return backend.Page{Items: []backend.Item{{}}}, nil
	case err != nil && !backend.Is(err, backend.Absent) && !backend.Is(err, backend.Denied):
		return backend.Page{}, err
	}
	return backend.Page{}, nil
}
