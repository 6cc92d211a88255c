package web

import (
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/remote/rest"
)

// maxHeaderFile is more than servers accept.
const maxHeaderFile = 64 << 10

// ownHeaders decide which bytes come back, or how.
var ownHeaders = []string{
	"Accept-Encoding", "Connection", "Content-Length", "Host", "If-Match", "If-Modified-Since",
	"If-None-Match", "If-Range", "If-Unmodified-Since", "Range", "Te", "Transfer-Encoding", "Upgrade",
}

// HeadersFor returns the headers in a file for each server that a web address among locations names.
func HeadersFor(path string, locations []string) (map[string]http.Header, error) {
	headers, err := readHeaders(path)
	if err != nil {
		return nil, err
	}
	all := map[string]http.Header{}
	for _, location := range locations {
		if u, err := url.Parse(location); err == nil && (u.Scheme == "http" || u.Scheme == "https") {
			all[rest.Origin(u)] = headers
		}
	}
	if len(all) == 0 {
		return nil, fault.Usagef("--header-file is for the hosts of http:// and https:// sources, and no source is one; for hf://, set HF_TOKEN")
	}
	return all, nil
}

// readHeaders reads a file of `Name: value` lines. Its errors quote nothing that may be a secret.
func readHeaders(path string) (http.Header, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fault.Usagef("--header-file: %v", err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxHeaderFile+1))
	if err != nil {
		return nil, fault.Usagef("--header-file: %v", err)
	} else if len(text) > maxHeaderFile {
		return nil, fault.Usagef("--header-file: %s is past the limit of %d KiB", path, maxHeaderFile>>10)
	}
	headers := http.Header{}
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		name, value, _ := strings.Cut(line, ":")
		name, value = http.CanonicalHeaderKey(strings.TrimSpace(name)), strings.TrimSpace(value)
		switch {
		case value == "" || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value):
			return nil, fault.Usagef("--header-file: %s, line %d: write a header as Name: value, such as Authorization: Bearer TOKEN", path, i+1)
		case slices.Contains(ownHeaders, name):
			return nil, fault.Usagef("--header-file: %s, line %d: arrayfs decides %s itself; remove the line", path, i+1, name)
		}
		headers.Add(name, value)
	}
	if len(headers) == 0 {
		return nil, fault.Usagef("--header-file: %s holds no header; write lines such as Authorization: Bearer TOKEN", path)
	}
	return headers, nil
}
