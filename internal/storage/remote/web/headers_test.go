package web

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/arrayfs/arrayfs/internal/fault"
)

func headersOf(t *testing.T, text string, locations ...string) (map[string]http.Header, error) {
	path := filepath.Join(t.TempDir(), "headers")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return HeadersFor(path, locations)
}

func TestHeaderFile(t *testing.T) {
	want := map[string]http.Header{"https://host": {"X-Key": {"a: b"}, "Cookie": {"c"}}}
	for _, text := range []string{
		"X-Key: a: b\nCookie: c", "\ufeffx-key:a: b \r\n\r\n# a comment\r\n cookie\t: c\r\n", "X-Key: a: b\rCookie: c\r",
		"\xff\xfe" + strings.Join(strings.Split("X-Key: a: b\r\nCookie: c", ""), "\x00") + "\x00",
	} {
		if got, err := headersOf(t, text, "a.tar", "s3://bucket/a.tar", "HTTPS://Host:443/a.tar"); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q gave %v, %v", text, got, err)
		}
	}
}

func TestABadHeaderFileIsNotQuoted(t *testing.T) {
	for text, want := range map[string]string{
		"A: b\nhush": "line 2", "Bearer hush:1": "line 1", "A: hush\x00": "line 1", "hush:": "line 1", "range: hush": "Range",
		"\n": "no header", strings.Repeat("A: hush\n", 10_000): "limit",
	} {
		if _, err := headersOf(t, text, "http://host/"); !errors.Is(err, fault.ErrUsage) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%.20q gave %v", text, err)
		}
	}
	if _, err := headersOf(t, "A: b", "hf://org/name"); !errors.Is(err, fault.ErrUsage) {
		t.Errorf("no web address gave %v", err)
	}
}
