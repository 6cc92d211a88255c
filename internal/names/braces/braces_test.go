package braces

import (
	"strings"
	"testing"
)

func TestExpandAgreesWithBash(t *testing.T) {
	for pattern, want := range map[string]string{
		"a-{008..011}.tar": "a-008.tar a-009.tar a-010.tar a-011.tar",
		"{9..11}":          "9 10 11",
		"{2..0}":           "2 1 0",
		"{00..07..3}":      "00 03 06",
		"{7..0..4}":        "7 3",
		"{1..2..0}":        "1 2",
		"{0..0}":           "0",
		"{8..010}":         "008 009 010",
		"{a,b}/{1..2}":     "a/1 a/2 b/1 b/2",
		"x{,.gz}":          "x x.gz",
		"{plain}{1..":      "{plain}{1..",
	} {
		if got, err := Expand(pattern); err != nil || strings.Join(got, " ") != want {
			t.Errorf("Expand(%q) = %q, %v; want %q", pattern, got, err, want)
		}
	}
}

func TestExpandRefusesTooManyNames(t *testing.T) {
	for _, pattern := range []string{"{0..1000000}", "{0..99999999999999999999}", "{1..2000}{1..2000}"} {
		if _, err := Expand(pattern); err == nil {
			t.Errorf("Expand(%q) gave no error", pattern)
		}
	}
}

func FuzzExpand(f *testing.F) {
	f.Add("a-{008..011}-{x,y}.{tar}")
	f.Fuzz(func(t *testing.T, pattern string) {
		names, err := Expand(pattern)
		if err == nil && (len(names) == 0 || len(names) > maxNames || !strings.Contains(pattern, "{") && names[0] != pattern) {
			t.Errorf("%q stands for %d names", pattern, len(names))
		}
	})
}

func TestLists(t *testing.T) {
	for patterns, want := range map[string]string{
		"b{0..1}::a":                          "b0 b1 a",
		"http://[::1]:80/a::http://[::1]/b":   "http://[::1]:80/a http://[::1]/b",
		"f{0,1}.npy.d/slice/::2,1::3/sig/1":   "f0.npy.d/slice/::2,1::3/sig/1 f1.npy.d/slice/::2,1::3/sig/1",
		"a.npy.d/slice/::2/::b.npy.d/slice/0": "a.npy.d/slice/::2/ b.npy.d/slice/0",
	} {
		if got, err := ExpandLists(patterns); err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s gives %q (%v)", patterns, got, err)
		}
	}
}
