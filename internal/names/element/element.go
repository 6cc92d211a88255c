// Package element spells any name as one element of a path.
package element

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
)

var escaper = strings.NewReplacer("~", "~7E", "\x00", "~00", "/", "~2F")

// Escape turns a feature's or a child's name into a path element. taken holds
// the names that the tree itself gives to entries of that directory. The empty
// name becomes "~", which no other name does.
func Escape(name string, taken ...string) string {
	switch {
	case name == "":
		return "~"
	case name == "." || name == ".." || name[0] == '@' || slices.Contains(taken, name):
		return fmt.Sprintf("~%02X%s", name[0], escaper.Replace(name[1:]))
	}
	return escaper.Replace(name)
}

// Unescape undoes Escape, and accepts no other spelling.
func Unescape(name string, taken ...string) (string, bool) {
	if name == Escape("") {
		return "", true
	}
	own, err := url.PathUnescape(strings.NewReplacer("%", "%25", "~", "%").Replace(name))
	return own, err == nil && Escape(own, taken...) == name
}
