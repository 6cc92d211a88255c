package remote

import (
	"compress/gzip"
	"html"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/stream"
)

// maxIndexPage bounds a web server's listing of a directory.
const maxIndexPage = 64 << 20

var (
	errNoListing = permanent{fault.Unsupportedf("the server does not list this directory; name its files, consolidate a Zarr group's metadata, or use s3://")}
	errElsewhere = permanent{fault.Unsupportedf("the links of its index page all lead out of it; name its files, or give the address that they lead to")}

	// Apache, nginx and Python head their listings like this.
	indexTitle = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)<title>\s*(?:Index of|Directory listing for) ([^<]*)`)
	})
	indexLink = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)<(a|base)\s(?:[^>]*?\s)?href\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))`)
	})
)

// list reads a page of links, if that is a listing and not just any page.
func (a webAddress) list(try *attempt, prefix, _ string, _ int32) (page, error) {
	r, err := a.send(try, http.Header{"Accept-Encoding": {"identity"}})
	if isAnswer(err) && !worthRetrying(err, true) {
		return page{}, errNoListing
	} else if err != nil {
		return page{}, err
	}
	defer r.Body.Close()
	body := try.watch(r.Body)
	if contentEncodings[strings.ToLower(r.Header.Get("Content-Encoding"))] == stream.Gzip {
		if body, err = gzip.NewReader(body); err != nil {
			return page{}, err
		}
	}
	text, err := io.ReadAll(io.LimitReader(body, maxIndexPage))
	if err != nil {
		return page{}, err
	}
	if len(text) == maxIndexPage {
		return page{}, errNoListing
	}
	items, err := parseIndexPage(string(text), r.Request.URL, a.url.Path)
	return page{items: slices.DeleteFunc(items, func(it item) bool { return !strings.HasPrefix(it.part, prefix) })}, err
}

// parseIndexPage returns the links that lead to the entries of a directory, which
// was asked for at a path and answered at base. Behind a proxy, links may also
// use another host, or the path that the title gives.
func parseIndexPage(text string, base *url.URL, asked string) (items []item, err error) {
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
		case slices.Contains(own, parent) && isPlain(name) && (target.Host == host || parent != "/"):
			items = append(items, item{part: name, isDir: isDir})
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
