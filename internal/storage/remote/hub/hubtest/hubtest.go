// Package hubtest is a stand-in for the Hugging Face Hub and its CDN, for tests and
// benchmarks. It gives the answers that huggingface_hub 1.32 expects. Start at New.
package hubtest

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"math"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// The kinds of request. The Hub has a quota for each of the first two.
const (
	API       = "api"
	Resolvers = "resolvers"
	Cached    = "resolve-cache"
	CDN       = "cdn"
)

// An Access says who may read a repository.
type Access int

// Anyone may list a gated repository, but only the token reads its files.
const (
	Public Access = iota
	Gated
	Private
)

// Modified is the time of every commit.
var Modified = time.Date(2025, 3, 4, 5, 6, 7, 0, time.UTC)

// A Hub is an http.Handler for both hosts. Its fields are set before the first request.
type Hub struct {
	// CDN is the URL of a second server with this handler. If it is empty, there is only one.
	CDN      string
	PageSize int

	mu       sync.Mutex
	token    string
	repos    map[string]*repository // by KIND/ORG/NAME
	signed   map[string]file        // by signature
	refusing map[string]time.Time   // until when, by the kind of request
	counts   map[string]int
}

type repository struct {
	access    Access
	revisions map[string]*commit
}

type commit struct {
	sha     string
	files   fs.FS
	entries []entry // each directory before what is in it
	byPath  map[string]entry
}

type entry struct {
	Type string `json:"type"`
	OID  string `json:"oid"`
	Size int64  `json:"size"`
	Path string `json:"path"`
}

type file struct {
	entry
	in *commit
}

// New returns a Hub with no repository, which accepts one token.
func New(token string) *Hub {
	return &Hub{
		PageSize: 1000, token: token, repos: map[string]*repository{},
		signed: map[string]file{}, refusing: map[string]time.Time{}, counts: map[string]int{},
	}
}

// Push makes files, which must not change, the content of a branch of KIND/ORG/NAME. It returns the commit.
func (h *Hub) Push(repo, branch string, access Access, files fs.FS) (string, error) {
	c := &commit{sha: digest([]byte(rand.Text())), files: files, byPath: map[string]entry{}}
	err := fs.WalkDir(files, ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		e := entry{Type: "directory", OID: c.sha, Path: name}
		if !d.IsDir() {
			var data []byte
			data, err = fs.ReadFile(files, name)
			e.Type, e.OID, e.Size = "file", digest(data), int64(len(data))
		}
		c.entries, c.byPath[name] = append(c.entries, e), e
		return err
	})
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.repos[repo] == nil {
		h.repos[repo] = &repository{revisions: map[string]*commit{}}
	}
	r := h.repos[repo]
	r.access, r.revisions[branch], r.revisions[c.sha] = access, c, c
	return c.sha, err
}

// digest is as long as one of git's.
func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:20])
}

// SetToken revokes the token, and accepts another.
func (h *Hub) SetToken(token string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.token = token
}

// Expire ends every signed URL.
func (h *Hub) Expire() {
	h.mu.Lock()
	defer h.mu.Unlock()
	clear(h.signed)
}

// Throttle spends the quota of a kind of request, for a time.
func (h *Hub) Throttle(kind string, d time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.refusing[kind] = time.Now().Add(d)
}

// Requests returns how many of a kind have come since the last call.
func (h *Hub) Requests(kind string) int {
	h.mu.Lock()
	defer h.mu.Unlock()
	defer delete(h.counts, kind)
	return h.counts[kind]
}

// The groups are the repository's kind, its name, the revision and the path.
var routes = []struct {
	kind  string
	form  *regexp.Regexp
	serve func(h *Hub, w http.ResponseWriter, r *http.Request, at target) *file
}{
	{API, regexp.MustCompile(`^/api/(\w+)/([^/]+/[^/]+)/revision/([^/]+)()$`), (*Hub).describe},
	{API, regexp.MustCompile(`^/api/(\w+)/([^/]+/[^/]+)/tree/([^/]+)/?(.*)$`), (*Hub).list},
	{Cached, regexp.MustCompile(`^/api/resolve-cache/(\w+)/([^/]+/[^/]+)/([^/]+)/(.+)$`), (*Hub).find},
	{Resolvers, regexp.MustCompile(`^/(?:(datasets|spaces)/)?([^/]+/[^/]+)/resolve/([^/]+)/(.+)$`), (*Hub).resolve},
}

// A target is what a request names.
type target struct {
	repo, path string
	access     Access
	*commit
}

func (h *Hub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f := h.route(w, r)
	if f == nil {
		return
	}
	content, err := f.in.files.Open(f.Path)
	if err != nil {
		refuse(w, http.StatusInternalServerError, "", err.Error())
		return
	}
	defer content.Close()
	w.Header().Set("Content-Type", "application/octet-stream")
	http.ServeContent(w, r, "", time.Time{}, content.(io.ReadSeeker))
}

// route answers a request, or returns the file that does.
func (h *Hub) route(w http.ResponseWriter, r *http.Request) *file {
	h.mu.Lock()
	defer h.mu.Unlock()
	if strings.HasPrefix(r.URL.Path, "/blobs/") {
		return h.download(w, r)
	}
	for _, route := range routes {
		parts := route.form.FindStringSubmatch(r.URL.EscapedPath())
		if parts == nil {
			continue
		}
		h.counts[route.kind]++
		if left := time.Until(h.refusing[route.kind]); left > 0 {
			w.Header().Set("RateLimit", fmt.Sprintf("%q;r=0;t=%.0f", route.kind, math.Floor(left.Seconds())))
			return refuse(w, http.StatusTooManyRequests, "", "Too many requests")
		}
		w.Header().Set("RateLimit", fmt.Sprintf("%q;r=499;t=300", route.kind))
		if parts[1] == "" {
			parts[1] = "models"
		}
		at := target{repo: parts[1] + "/" + parts[2]}
		revision, _ := url.PathUnescape(parts[3])
		at.path, _ = url.PathUnescape(parts[4])
		switch repo, credential := h.repos[at.repo], r.Header.Get("Authorization"); {
		case credential != "" && credential != "Bearer "+h.token:
			return refuse(w, http.StatusUnauthorized, "", "Invalid credentials in Authorization header")
		case credential == "" && (repo == nil || repo.access == Private):
			return refuse(w, http.StatusUnauthorized, "", "Invalid username or password.")
		case repo == nil:
			return refuse(w, http.StatusNotFound, "RepoNotFound", "Repository not found")
		case credential == "" && repo.access == Gated && route.kind != API:
			return refuse(w, http.StatusUnauthorized, "GatedRepo", "Access to "+parts[2]+" is restricted.")
		case repo.revisions[revision] == nil:
			return refuse(w, http.StatusNotFound, "RevisionNotFound", "Invalid rev id: "+revision)
		default:
			at.access, at.commit = repo.access, repo.revisions[revision]
		}
		return route.serve(h, w, r, at)
	}
	return refuse(w, http.StatusNotFound, "", "No such page")
}

func refuse(w http.ResponseWriter, status int, code, message string) *file {
	if w.Header().Set("X-Error-Message", message); code != "" {
		w.Header().Set("X-Error-Code", code)
	}
	http.Error(w, message, status)
	return nil
}

func (h *Hub) describe(w http.ResponseWriter, _ *http.Request, at target) *file {
	gated := "false"
	if at.access == Gated {
		gated = `"manual"`
	}
	_, id, _ := strings.Cut(at.repo, "/")
	fmt.Fprintf(w, `{"id":%q,"sha":%q,"lastModified":%q,"gated":%s}`, id, at.sha, Modified.Format("2006-01-02T15:04:05.000Z"), gated)
	return nil
}

func (h *Hub) list(w http.ResponseWriter, r *http.Request, at target) *file {
	query, prefix := r.URL.Query(), strings.TrimPrefix(at.path+"/", "/")
	if at.path != "" && at.byPath[at.path].Type != "directory" {
		return refuse(w, http.StatusNotFound, "EntryNotFound", "No such folder")
	}
	page, deep := []entry{}, strings.EqualFold(query.Get("recursive"), "true")
	cursor, _ := strconv.ParseUint(query.Get("cursor"), 10, 31)
	for i := int(cursor); i < len(at.entries); i++ {
		if below, ok := strings.CutPrefix(at.entries[i].Path, prefix); !ok || !deep && strings.Contains(below, "/") {
			continue
		}
		if len(page) == h.PageSize {
			query.Set("cursor", strconv.Itoa(i))
			w.Header().Set("Link", fmt.Sprintf(`<http://%s%s?%s>; rel="next"`, r.Host, r.URL.EscapedPath(), query.Encode()))
			break
		}
		page = append(page, at.entries[i])
	}
	_ = json.NewEncoder(w).Encode(page)
	return nil
}

func (h *Hub) find(w http.ResponseWriter, _ *http.Request, at target) *file {
	w.Header().Set("X-Repo-Commit", at.sha)
	e := at.byPath[at.path]
	if e.Type != "file" {
		return refuse(w, http.StatusNotFound, "EntryNotFound", "Entry not found")
	}
	w.Header().Set("ETag", strconv.Quote(e.OID))
	return &file{e, at.commit}
}

// inGit are the extensions of the files that the Hub serves itself. The CDN has all others.
var inGit = []string{".md", ".json", ".txt", ".gitattributes"}

func (h *Hub) resolve(w http.ResponseWriter, r *http.Request, at target) *file {
	f, isSmall := h.find(w, r, at), slices.Contains(inGit, path.Ext(at.path))
	switch {
	case f == nil, isSmall && at.access != Public:
		return f
	case isSmall:
		http.Redirect(w, r, "/api/resolve-cache/"+at.repo+"/"+at.sha+"/"+url.PathEscape(at.path), http.StatusTemporaryRedirect)
		return nil
	}
	signature := rand.Text()
	h.signed[signature] = *f
	w.Header().Set("X-Linked-ETag", strconv.Quote(f.OID))
	w.Header().Set("X-Linked-Size", strconv.FormatInt(f.Size, 10))
	http.Redirect(w, r, fmt.Sprintf("%s/blobs/%s?Expires=%d&Signature=%s", h.CDN, url.PathEscape(f.Path), time.Now().Add(time.Hour).Unix(), signature), http.StatusFound)
	return nil
}

func (h *Hub) download(w http.ResponseWriter, r *http.Request) *file {
	h.counts[CDN]++
	f, ok := h.signed[r.URL.Query().Get("Signature")]
	if !ok {
		http.Error(w, "AccessDenied", http.StatusForbidden)
		return nil
	}
	w.Header().Set("ETag", strconv.Quote(digest([]byte(f.OID)))) // The CDN's is not the Hub's.
	return &f
}
