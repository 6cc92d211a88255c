package remote

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/storage/remote/remotetest"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// TestMain keeps the SDK away from the user's own account and from the
// instance metadata service.
func TestMain(m *testing.M) {
	os.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	os.Setenv("AWS_CONFIG_FILE", os.DevNull)
	os.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	for _, name := range []string{"AWS_PROFILE", "AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_WEB_IDENTITY_TOKEN_FILE"} {
		os.Unsetenv(name)
	}
	os.Exit(m.Run())
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func sized(budget int64) *resources.Runtime {
	return resources.New(resources.Options{CacheSize: budget})
}

// A site is a server and the options with which to read it.
type site struct {
	*remotetest.Site
	options Options
}

func siteOf(s *remotetest.Site) *site { return &site{s, Options{EndpointURL: s.Endpoint}} }

func newWebSite(t *testing.T) *site { return siteOf(remotetest.NewWebSite(t)) }

func newS3Site(t *testing.T, bucket string) *site { return siteOf(remotetest.NewS3Site(t, bucket)) }

func everywhere(t *testing.T, test func(t *testing.T, s *site)) {
	remotetest.Everywhere(t, func(t *testing.T, s *remotetest.Site) { test(t, siteOf(s)) })
}

func whereFilesChange(t *testing.T, test func(t *testing.T, s *site)) {
	remotetest.WhereFilesChange(t, func(t *testing.T, s *remotetest.Site) { test(t, siteOf(s)) })
}

func inBuckets(t *testing.T, bucket string, test func(t *testing.T, s *site)) {
	remotetest.InBuckets(t, bucket, func(t *testing.T, s *remotetest.Site) { test(t, siteOf(s)) })
}

func (s *site) scheme() string {
	scheme, _, _ := strings.Cut(s.Root, "://")
	return scheme
}

func (s *site) client() *client { return NewClient(s.options, nil).(*client) }

// file opens the object named "file" in a new store.
func (s *site) file(ctx context.Context) source.Source {
	return must(s.client().Locate(ctx, s.Root+"file")).File
}
