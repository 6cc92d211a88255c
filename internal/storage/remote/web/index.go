package web

import (
	"compress/gzip"
	"context"
	"html"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/remote/backend"
)

// maxIndexPage bounds a web server's listing of a directory.
const maxIndexPage = 64 << 20

var (
	errNoListing = backend.Permanent(fault.Unsupportedf("the server does not list this directory; name its files, consolidate a Zarr group's metadata, or use s3://"))
	errElsewhere = backend.Permanent(fault.Unsupportedf("the links of its index page all lead out of it; name its files, or give the address that they lead to"))

	// Apache, nginx and Python head their listings like this.
	indexTitle = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)<title>\s*(?:Index of|Directory listing for) ([^<]*)`)
	})
	indexLink = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)<(a|base)\s(?:[^>]*?\s)?href\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))`)
	})
)

// List reads a page of links, if that is a listing and not just any page.
func (s *site) List(ctx context.Context, q backend.Query) (backend.Page, error) {
	r, err := s.send(ctx, q.Dir, backend.Range{Whole: true})
	if backend.IsAnswer(err) && !backend.Is(err, backend.Busy) && !backend.Is(err, backend.Limited) {
		return backend.Page{}, errNoListing
	} else if err != nil {
		return backend.Page{}, err
	}
	defer r.Body.Close()
	body := backend.Watch(ctx, r.Body)
	if strings.TrimPrefix(strings.ToLower(r.Header.Get("Content-Encoding")), "x-") == "gzip" {
		if body, err = gzip.NewReader(body); err != nil {
			return backend.Page{}, err
		}
	}
	text, err := io.ReadAll(io.LimitReader(body, maxIndexPage))
	if err != nil {
		return backend.Page{}, err
	}
	if len(text) == maxIndexPage {
		return backend.Page{}, errNoListing
	}
	items, err := parseIndexPage(string(text), r.Request.URL, s.url(q.Dir).Path)
	return backend.Page{Items: slices.DeleteFunc(items, func(it backend.Item) bool { return !strings.HasPrefix(it.Part, q.Prefix) })}, err
}

// parseIndexPage returns the links that lead to the entries of a directory, which
// was asked for at a path and answered at base. Behind a proxy, links may also
// use another host, or the path that the title gives.
func parseIndexPage(text string, base *url.URL, asked string) (items []backend.Item, err error) {
	title := indexTitle().FindStringSubmatch(text)
	if title == nil {
		return nil, errNoListing
	}
	host, titled := base.Host, strings.TrimSpace(html.UnescapeString(title[1]))
	own := []string{asked, base.Path, strings.TrimSuffix(titled, "/") + "/"}
	strays := false
	for _, link := range indexLink().FindAllStringSubmatch(text, -1) {
		target, ok := resolveLink(base, html.UnescapeString(link[2]+link[3]+link[4]))
		if !ok {
			continue
		}
		if strings.EqualFold(link[1], "base") {
			base = target
			continue
		}
		trimmed, isDir := strings.CutSuffix(target.Path, "/")
		split := strings.LastIndexByte(trimmed, '/') + 1
		// Every site has a root, so there only its own host's links count.
		switch parent, name := trimmed[:split], trimmed[split:]; {
		case slices.ContainsFunc(own, func(dir string) bool { return strings.HasPrefix(dir, trimmed+"/") }):
		case slices.Contains(own, parent) && backend.IsPlain(name) && (target.Host == host || parent != "/"):
			items = append(items, backend.Item{Part: name, IsDir: isDir})
		default:
			strays = true
		}
	}
	if len(items) == 0 && strays {
		return nil, errElsewhere
	}
	return items, nil
}

func resolveLink(base *url.URL, href string) (*url.URL, bool) {
	target, err := base.Parse(href)
	// A name with a colon looks like a scheme, unless the server has escaped it.
	if (err != nil || target.Opaque != "") && !slices.Contains([]string{"mailto", "javascript"}, strings.Split(href, ":")[0]) {
		target, err = base.Parse("./" + href)
	}
	return target, err == nil && target.Opaque == ""
}
