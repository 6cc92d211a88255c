package pyliteral

import (
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/arrayfs/arrayfs/internal/data/value"
)

// literals gives json.dumps of what Python makes of each text.
var literals = map[string]string{
	`{'descr': '<f4', "shape": (3, 4,), }` + "  \n": `{"descr":"<f4","shape":[3,4]}`,
	`[(), (1,), [True, False, None]]`:               `[[],[1],[true,false,null]]`,
	"(3L, -4, +5)":                                  `[3,-4,5]`,
	`[u'a', b"b"]`:                                  `["a","b"]`,
	`'it\'s "x" \\ \n \xe9 \u6d77 海'`:               `"it's \"x\" \\ \n é 海 海"`,
	"\t{\r\n}":                                      `{}`,
}

func TestParse(t *testing.T) {
	for text, want := range literals {
		if v, err := Parse(text); err != nil || string(value.Append(nil, v)) != want {
			t.Errorf("%s: got %s, %v; want %s", text, value.Append(nil, v), err, want)
		}
	}
}

func TestWhatIsNoLiteralIsRefusedWithItsPlace(t *testing.T) {
	for text, want := range map[string]string{
		"":                       "character 0: a value",
		"[open('x')]":            "character 1: a value",
		"[1 2]":                  "character 3: a comma",
		"{'a' 1}":                "character 5: a string and a colon",
		"'open":                  "not closed",
		"1 + 1":                  "character 2: more follows",
		"99999999999999999999":   "a value",
		strings.Repeat("(", 999): "nests deeper",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %q", text, err, want)
		}
	}
}

func TestTupleIsSpelledAsInPython(t *testing.T) {
	for want, numbers := range map[string][]int64{"()": nil, "(3,)": {3}, "(0, 4)": {0, 4}} {
		if got := Tuple(numbers); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestParseUndoesQuote(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "text")
		if v, err := Parse(Quote(text)); err != nil || v != value.Text(text) {
			t.Fatalf("%s: got %q, %v", Quote(text), v, err)
		}
	})
}

func FuzzParse(f *testing.F) {
	for text := range literals {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if v, err := Parse(text); err == nil && !json.Valid(value.Append(nil, v)) {
			t.Errorf("%s is not JSON", value.Append(nil, v))
		}
	})
}
