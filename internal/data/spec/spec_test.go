package spec

import (
	"bytes"
	"compress/zlib"
	"context"
	"errors"
	"os"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

func parse(ctx context.Context, text string) (*Spec, error) {
	return Parse(ctx, source.Bytes("s.json", []byte(text)))
}

// golden is a file that every later release must open. Never change it.
func golden(t testing.TB) string {
	text, err := os.ReadFile("testdata/version1.json")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestVersion1OpensHoweverItIsSaved(t *testing.T) {
	bigU2 := dtype.Uint16.WithOrder(true)
	want := map[string]*Rule{
		"image/encoded": {},
		"label":         {Shape: []int64{}, Type: &dtype.Int32},
		"boxes":         {Shape: []int64{-1, 4}},
		"depth":         {Raw: &bigU2, Shape: []int64{480, 640}, Type: &dtype.Float32},
		"state":         {Tensor: true},
		"version":       {},
	}
	text := golden(t)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	for name, text := range map[string]string{
		"as it is":   text,
		"no version": strings.Replace(text, `"@version": 1,`, "", 1),
		"CRLF":       strings.ReplaceAll(text, "\n", "\r\n"),
		"BOM":        "\ufeff" + text,
		"UTF-16":     utf16,
	} {
		if got, err := parse(t.Context(), text); err != nil || !reflect.DeepEqual(got.Rules, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestAFeatureMayHaveTheNameOfTheVersion(t *testing.T) {
	if got, err := parse(t.Context(), `{"@version": 1, "@version": {}}`); err != nil || got.Rules[versionKey] == nil {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestWholeNumbersMayHaveAPoint(t *testing.T) {
	s, err := parse(t.Context(), `{"@version": 1.0, "x": {"shape": [-1.0, 4e0]}}`)
	if err != nil || !reflect.DeepEqual(s.Rules["x"].Shape, []int64{-1, 4}) {
		t.Errorf("got %v, %v", s, err)
	}
}

func TestAMistakeGivesTheLineAndTheFeature(t *testing.T) {
	for text, want := range map[string]string{
		"":                       "line 1: not valid JSON",
		"[]":                     "line 1: an object in braces",
		"{}":                     "names no feature",
		"{\"a\": {},\n}":         "line 2: not valid JSON",
		"{\n\"a\": {\nshape}}":   `line 3: feature "a": not valid JSON`,
		"{\r\n\"a\": [2]}":       `line 2: feature "a": an object in braces`,
		"{\"a\": {},\r\"a\":{}}": `line 2: feature "a" is named twice`,
		"{\"a\": {\"shape\": [],\n\"Shape\": 1}}":   `line 2: feature "a": unknown key "Shape"`,
		`{"a": {"shape": [], "shape": []}}`:         `"shape" is given twice`,
		`{"a": {"shape": [null, 4]}}`:               "list of whole numbers",
		`{"a": {"shape": [1.5]}}`:                   "list of whole numbers",
		`{"a": {"shape": null}}`:                    "list of whole numbers",
		`{"a": {"shape": [-1, -1]}}`:                "-1 once",
		`{"a": {"shape": [-2]}}`:                    "-1 once",
		`{"a": {"dtype": "string"}}`:                "not a type of number",
		`{"a": {"dtype": "bfloat16"}}`:              "npy has no bfloat16",
		`{"a": {"raw": true}}`:                      "type in quotes",
		`{"a": {"tensor": "yes"}}`:                  "true or false",
		`{"a": {"raw": "<f4", "tensor": true}}`:     "keep one",
		`{"@version": 2, "a": {"newer key": true}}`: "reads version 1",
		"{\"caf\xe9\": {}}":                         "save it as UTF-8",
	} {
		if _, err := parse(t.Context(), text); !errors.Is(err, fault.ErrUsage) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

// twoFloats is a TensorProto of float32 and shape [2], with the one value 1.
const twoFloats = "\x08\x01\x12\x04\x12\x02\x08\x02\x2a\x04\x00\x00\x80\x3f"

func TestUnpackRefusesWhatExpandsPastItsLimit(t *testing.T) {
	var zeros bytes.Buffer
	writer := zlib.NewWriter(&zeros)
	_, _ = writer.Write(make([]byte, 8))
	writer.Close()
	for data, rule := range map[string]*Rule{twoFloats: {Tensor: true}, zeros.String(): {Inflate: true, Raw: &dtype.Float32}} {
		src := source.Bytes("value", []byte(data))
		if got, err := rule.Unpack(t.Context(), src, 8); err != nil || got.Data.Size() != 8 {
			t.Errorf("%+v at the limit: got %+v, %v", rule, got, err)
		}
		if _, err := rule.Unpack(t.Context(), src, 7); err == nil || !strings.Contains(err.Error(), "limit") {
			t.Errorf("%+v past the limit: got %v", rule, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(golden(f))
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := parse(t.Context(), text); err != nil && !errors.Is(err, fault.ErrUsage) {
			t.Fatal(err)
		}
	})
}

func FuzzTensor(f *testing.F) {
	f.Add([]byte(twoFloats))
	f.Add([]byte("\x08\x04\x12\x04\x12\x02\x08\x02\x22\x02ab"))
	f.Add([]byte("\x08\x09\x12\x00\x52\x01\x07"))
	f.Fuzz(func(t *testing.T, data []byte) {
		got, err := (&Rule{Tensor: true}).Unpack(t.Context(), source.Bytes("value", data), 1<<20)
		if errors.Is(err, fault.ErrPanic) || err == nil && got.Data.Size() != sizeOf(got.Type, got.Shape) {
			t.Fatalf("got %+v, %v", got, err)
		}
	})
}
