package web

import (
	"net/url"
	"strings"
	"testing"
)

func TestIndexPages(t *testing.T) {
	base := &url.URL{Scheme: "https", Host: "host", Path: "/data/set/"}
	for links, want := range map[string]string{
		`<a href="a.tar"><a href="./sub/"><a href="../"><a href="?C=N"><a href="/"><a href="mailto:me@host">`: "a.tar sub/",
		`<a href="/data/set/a%20b.tar"><a href="/data/set/sub/"><a href="/data/"><a href="/data/other/">`:     "a b.tar sub/",
		`<a href="https://host/data/set/a.tar"><a href="//inner:8080/data/set/b.tar"><a href="https://x/c">`:  "a.tar b.tar",
		`<A class=f HREF='a&amp;b'><a href=c.tar><a href="d.tar?download"><a href="12:00.tar">`:               "a&b c.tar d.tar 12:00.tar",
		`<a href="/behind/proxy/a.tar">`:              "a.tar",
		`<base href="/data/"><a href="set/a.tar">`:    "a.tar",
		`<a href="../"><a href="https://nginx.org/">`: "",
		`<a href="/elsewhere/a.tar">`:                 "refused",
	} {
		items, err := parseIndexPage("<title>Index of /behind/proxy</title>"+links, base, base.Path)
		var got []string
		for _, it := range items {
			got = append(got, it.Part+map[bool]string{true: "/"}[it.IsDir])
		}
		if err != nil {
			got = []string{"refused"}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s lists %q", links, got)
		}
	}
}
