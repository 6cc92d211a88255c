package web

import (
	"strings"
	"testing"
)

func TestAnInvalidURLShowsNoPassword(t *testing.T) {
	for _, password := range []string{"secret?secret", "secret secret", "secret#secret", "secret%secret"} {
		if _, _, err := new(service).Parse("https://user:" + password + "@host/a.tar"); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q gives %v", password, err)
		}
	}
}
