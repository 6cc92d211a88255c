// Package hub reads hf:// URLs: repositories on the Hugging Face Hub, each at one commit.
//
// Names, settings and requests are those of huggingface_hub 1.32. The Hub counts calls of its
// API and requests for files, so listings and redirects are each asked for once.
package hub

import (
	"cmp"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/remote/backend"
	"github.com/arrayfs/arrayfs/internal/storage/remote/rest"
)

const defaultEndpoint = "https://huggingface.co"

type service struct {
	endpoint     string
	origin       string
	token        *token
	api, files   *rest.Client
	repositories sync.Map // by name, so that all sources of one revision share its commit
}

// New reads the settings of huggingface_hub from the environment.
func New(o backend.Options) (backend.Service, error) {
	if isTrue(cmp.Or(os.Getenv("HF_HUB_OFFLINE"), os.Getenv("TRANSFORMERS_OFFLINE"))) {
		return nil, fault.Usagef("HF_HUB_OFFLINE or TRANSFORMERS_OFFLINE forbids asking the Hub; unset it, or mount a snapshot's folder in the Hub's cache")
	}
	s := &service{endpoint: strings.TrimRight(cmp.Or(os.Getenv("HF_ENDPOINT"), defaultEndpoint), "/")}
	u, err := url.Parse(s.endpoint)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || strings.ContainsAny(s.endpoint, "?#") {
		return nil, fault.Usagef("HF_ENDPOINT needs a URL such as %s", defaultEndpoint)
	}
	if s.token, err = findToken(); err != nil {
		return nil, err
	}
	s.origin, s.files = rest.Origin(u), rest.NewClient(o, s.explain)
	s.api = s.files.WithOwnQuota()
	return s, nil
}

func isTrue(setting string) bool {
	return slices.Contains([]string{"1", "ON", "YES", "TRUE"}, strings.ToUpper(setting))
}

// A name is a repository and a revision.
type name struct {
	kind     string // in the plural, as URLs have it
	id       string // ORG/NAME
	revision string // empty for the default
}

// path is how the Hub's own pages and files name the repository.
func (n name) path() string {
	if n.kind == "models" {
		return n.id
	}
	return n.kind + "/" + n.id
}

var (
	kinds = []string{"datasets", "models", "spaces", "kernels"}
	// Only the revisions that the Hub makes itself may be written with slashes.
	form = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?s)^([\w.-]*\w[\w.-]*/[\w.-]*\w[\w.-]*)(?:@(refs/convert/[\w.-]+|refs/pr/\d+|[^/]+))?(/.*)?$`)
	})
)

// parse splits hf://[KIND/]ORG/NAME[@REV][/PATH].
func parse(location string) (n name, key string, err error) {
	_, body, _ := strings.Cut(location, "://")
	n.kind = "models"
	switch first, others, _ := strings.Cut(body, "/"); {
	case slices.Contains(kinds, first):
		n.kind, body = first, others
	case slices.Contains(kinds, first+"s"):
		return n, "", fault.Usagef("%s: write hf://%ss/, in the plural", backend.Redact(location), first)
	case first == "buckets":
		return n, "", fault.Unsupportedf("%s: only the Hub's repositories can be read, and not its buckets", backend.Redact(location))
	}
	parts := form().FindStringSubmatch(body)
	if parts == nil {
		return n, "", fault.Usagef("%s: write hf://datasets/ORG/NAME[@REV][/PATH], or hf://ORG/NAME for a model; a name needs its owner, and only PATH may hold wildcards", backend.Redact(location))
	}
	n.id = parts[1]
	if n.revision, err = url.PathUnescape(parts[2]); err != nil {
		n.revision = parts[2] // A branch may have a % in its name.
	}
	if n.revision == defaultRevision {
		n.revision = ""
	}
	if key = path.Clean("/" + parts[3])[1:]; key != "" && strings.HasSuffix(parts[3], "/") {
		key += "/"
	}
	return n, key, nil
}

func (s *service) Parse(location string) (backend.Store, string, error) {
	n, key, err := parse(location)
	if err != nil {
		return nil, "", err
	}
	known, ok := s.repositories.Load(n)
	if !ok {
		known, _ = s.repositories.LoadOrStore(n, newRepository(s, n))
	}
	return known.(*repository), key, nil
}
