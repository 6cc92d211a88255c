package main

import (
	"errors"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/arrayfs/arrayfs/internal/storage/remote/remotetest"
	"github.com/arrayfs/arrayfs/internal/testenv"
)

func TestAnEmulatorOfGCSNeedsNoScheme(t *testing.T) {
	s := remotetest.NewGCSSite(t, "private")
	s.Put("a.tar", shardOf(0, 3))
	t.Setenv("STORAGE_EMULATOR_HOST", strings.TrimPrefix(s.URL, "http://"))
	expectShardSamples(t, mounted(t, s.Root+"a.tar"), 2, 0)
}

func TestASASTokenIsShownNowhere(t *testing.T) {
	s, cache := remotetest.NewAzureSite(t, "private"), onNewMachine(t)
	account, err := url.Parse(testenv.Server(t, "azure"))
	check(t, err)
	t.Setenv("AZURE_STORAGE_CONNECTION_STRING", "BlobEndpoint="+s.URL+account.Path+";SharedAccessSignature="+account.RawQuery)
	s.Put("a.tar", shardOf(0, 100))
	arrayfs(t, "index", "--disk-cache-size", "0", s.Root+"a.tar").succeeded(t)
	point := mounted(t, "--log-file", filepath.Join(cache, "log"), s.Root+"a.tar")
	expectShardSamples(t, point, 3)
	s.Inject(remotetest.Always, func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		http.Error(w, r.URL.String(), http.StatusForbidden)
	})
	if err := readShardSample(t, point, 80); !errors.Is(err, syscall.EIO) {
		t.Errorf("a refused read gave %v", err)
	}
	shown := map[string]string{
		"info": arrayfs(t, "info", s.Root+"a.tar").stderr, "status": arrayfs(t, "status", "--json").stdout, "info.json": readText(t, point+"/info.json"),
	}
	eachFileIn(t, cache, func(name string, content []byte) { shown[name] = string(content) })
	for place, text := range shown {
		if strings.Contains(text, "sig=") || (place == "info" || place == "log") && !strings.Contains(text, "SAS token has not expired") {
			t.Errorf("%s holds %.500q", place, text)
		}
	}
}
