package hub

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"

	"github.com/arrayfs/arrayfs/internal/storage/remote/backend"
	"github.com/arrayfs/arrayfs/internal/storage/remote/rest"
)

// The Hub lists a thousand names to a request, of one directory or at every depth, and allows
// a stranger 500 requests in five minutes. Directories are quick and can be asked for side by
// side, so that is how a tree is first read. After listedAlone of them, each further one also
// gets pagesPerDirectory of the whole tree. A repository of N files then costs at most
// listedAlone + N/800 requests, and the later pages of long directories.
const listedAlone, pagesPerDirectory = 128, 4

// maxPages bounds one listing.
const maxPages = 10_000

// A tree is what is known of a commit's files. Directories are named by their keys.
type tree struct {
	mu       sync.Mutex
	dirs     map[string]entries // those that are complete, and so never change
	listings map[scope]*listing
}

// entries are a directory's, by name.
type entries map[string]entry

type entry struct {
	isDir bool
	size  int64
	oid   string // git's hash of the file, or of the pointer that holds its SHA-256
}

func (e entry) version(c *commit) backend.Version {
	return backend.Version{Size: e.size, ETag: `"` + cmp.Or(e.oid, c.SHA) + `"`, Modified: c.LastModified}
}

// A scope is what one listing covers.
type scope struct {
	dir  string
	deep bool
}

// A listing is read page by page, and goes on where an attempt failed.
type listing struct {
	query string          // of the next page
	asked map[string]bool // the queries so far
	dirs  map[string]entries
	done  bool
}

// split returns the key of a path's directory, and its name there.
func split(key string) (dir, base string) {
	key = strings.TrimSuffix(key, "/")
	at := strings.LastIndexByte(key, '/') + 1
	return key[:at], key[at:]
}

// known returns a directory, which is empty if it does not exist, unless a request is needed.
func (t *tree) known(dir string) (entries, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if all, ok := t.dirs[dir]; ok {
		return all, true
	}
	for dir != "" {
		parent, base := split(dir)
		if all, ok := t.dirs[parent]; ok {
			return nil, !all[base].isDir
		}
		dir = parent
	}
	return nil, false
}

// listing returns the listing of a scope, and how many have been begun.
func (t *tree) listing(s scope) (l *listing, begun int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.listings == nil {
		t.listings, t.dirs = map[scope]*listing{}, map[string]entries{}
	}
	if t.listings[s] == nil {
		t.listings[s] = &listing{asked: map[string]bool{}, dirs: map[string]entries{s.dir: {}}}
		if s.deep {
			t.listings[s].query = "recursive=true"
		}
	}
	return t.listings[s], len(t.listings)
}

// progress returns how many pages a listing has read, and whether those are all.
func (t *tree) progress(l *listing) (pages int, done bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(l.asked), l.done
}

func (r *repository) directory(ctx context.Context, c *commit, dir string) (entries, error) {
	if all, ok := r.tree.known(dir); ok {
		return all, nil
	}
	if _, begun := r.tree.listing(scope{dir: dir}); begun > listedAlone {
		if err := r.read(ctx, c, scope{deep: true}, (begun-listedAlone)*pagesPerDirectory); err != nil {
			return nil, err
		}
		if all, ok := r.tree.known(dir); ok {
			return all, nil
		}
	}
	err := r.read(ctx, c, scope{dir: dir}, maxPages)
	all, _ := r.tree.known(dir)
	return all, err
}

// read goes on with a listing until it ends, or has as many pages as are wanted.
func (r *repository) read(ctx context.Context, c *commit, s scope, wanted int) error {
	l, _ := r.tree.listing(s)
	name := "directory " + s.dir
	if s.deep {
		name = "tree " + s.dir
	}
	for {
		switch pages, done := r.tree.progress(l); {
		case done:
			return nil
		case pages >= maxPages:
			return errEndless
		case pages >= wanted:
			return nil
		}
		if err := r.share(ctx, name, func() error { return r.readPage(ctx, c, s, l) }); err != nil {
			return err
		}
	}
}

var errEndless = backend.Permanent(errors.New("its listing does not end, or is past the limit of 10,000 pages"))

// A listed is an entry as the API gives it.
type listed struct {
	Type, Path, OID string
	Size            int64
}

// readPage is called for a listing by one caller at a time.
func (r *repository) readPage(ctx context.Context, c *commit, s scope, l *listing) error {
	if l.done {
		return nil
	} else if l.asked[l.query] {
		return errEndless
	}
	var page []listed
	path := strings.TrimSuffix("tree/"+c.SHA+"/"+rest.Escape(strings.TrimSuffix(s.dir, "/")), "/")
	header, err := call(ctx, r, strings.TrimSuffix(path+"?"+l.query, "?"), &page)
	if refusal, ok := errors.AsType[*backend.Error](err); ok && len(l.asked) > 0 {
		return notAnAbsence(refusal)
	} else if err != nil && !backend.Is(err, backend.Absent) {
		return err
	}
	next, err := nextQuery(header)
	if err != nil {
		return err
	}
	for _, it := range page {
		if dir, _ := split(it.Path); !fs.ValidPath(it.Path) || it.Size < 0 || dir != s.dir && (!s.deep || !strings.HasPrefix(dir, s.dir)) {
			return errNoHub
		}
		l.add(s.dir, it.Path, entry{isDir: it.Type == "directory", size: it.Size, oid: it.OID})
	}
	r.tree.mu.Lock()
	defer r.tree.mu.Unlock()
	l.asked[l.query] = true
	if l.query, l.done = next, next == ""; l.done {
		for dir, all := range l.dirs {
			r.tree.dirs[dir] = all
		}
	}
	return nil
}

// add notes an entry below top, and the directories that lead to it.
func (l *listing) add(top, path string, e entry) {
	for {
		dir, base := split(path)
		isNew := l.dirs[dir] == nil
		if isNew {
			l.dirs[dir] = entries{}
		}
		if l.dirs[dir][base] = e; !isNew || dir == top {
			return
		}
		path, e = dir, entry{isDir: true}
	}
}

var nextLink = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`<([^>]*)>[^<]*;\s*rel="?next\b`) })

// nextQuery returns the query of the next page, or "". The rest of the link is not
// used: a mirror may pass on the Hub's own address, and the token is for the mirror.
func nextQuery(h http.Header) (string, error) {
	link := nextLink().FindStringSubmatch(strings.Join(h.Values("Link"), ","))
	if link == nil {
		return "", nil
	}
	u, err := url.Parse(link[1])
	if err != nil || u.RawQuery == "" {
		return "", errNoHub
	}
	return u.RawQuery, nil
}

// List gives all of the names in one page.
func (r *repository) List(ctx context.Context, q backend.Query) (backend.Page, error) {
	c, err := r.pin(ctx)
	if err != nil {
		return backend.Page{}, err
	}
	page := backend.Page{Newest: c.LastModified}
	for dirs := []string{q.Dir}; len(dirs) > 0; dirs = dirs[1:] {
		if _, ok := r.tree.known(dirs[0]); !ok && q.Deep {
			if err := r.read(ctx, c, scope{q.Dir, true}, maxPages); err != nil {
				return backend.Page{}, err
			}
		}
		all, err := r.directory(ctx, c, dirs[0])
		if err != nil {
			return backend.Page{}, err
		}
		for name, e := range all {
			item := backend.Item{Part: dirs[0][len(q.Dir):] + name, IsDir: e.isDir}
			if !e.isDir && e.size > 0 {
				item.Version = new(e.version(c))
			}
			if e.isDir && q.Deep {
				dirs = append(dirs, dirs[0]+name+"/")
			} else if strings.HasPrefix(item.Part, q.Prefix) {
				page.Items = append(page.Items, item)
			}
		}
	}
	return page, nil
}
