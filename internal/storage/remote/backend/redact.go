package backend

import (
	"regexp"
	"strings"
	"sync"
)

// secrets matches a URL's scheme, user, rest and query. A password may hold a
// slash, which the first branch for the user allows if what it follows is no port.
var secrets = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(\w+://)(?:[^\s/:\[]*:\d*[^\d/?\s][^\s?]*@|[^\s/?]*@)?([^\s?]*)(\?[^\s"]*)?`)
})

// Redact removes the user, password and query from every URL in text.
func Redact(text string) string {
	if !strings.Contains(text, "://") {
		return text
	}
	return secrets().ReplaceAllStringFunc(text, func(url string) string {
		part := secrets().FindStringSubmatch(url)
		if !strings.HasPrefix(strings.ToLower(part[1]), "http") && !strings.Contains(part[3], "=") {
			return part[1] + part[2] + part[3] // a wildcard
		}
		return part[1] + part[2]
	})
}
