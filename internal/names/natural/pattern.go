package natural

import "regexp"

var digits = regexp.MustCompile(`\d+`)

// Pattern is the same for names that differ only in their numbers.
func Pattern(name string) string { return digits.ReplaceAllString(name, "0") }
