package jsonl

import (
	"errors"
	"strings"
	"testing"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/formattest"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

func TestNumbersKeepTheirKindAndABadLineFailsAlone(t *testing.T) {
	text := "\ufeff{\"n\": 1}\r\n \n{\"n\":\n{\"n\": 18446744073709551615}\n{\"n\": 1.0, \"long\": \"" + strings.Repeat("x", 600_000) + "\"}\n{\"n\": true}"
	ds, err := Format.Open(t.Context(), formattest.Env(), formats.Input{Place: source.Place{File: source.Bytes("a.jsonl", []byte(text))}})
	if err != nil {
		t.Fatal(err)
	}
	records, types := ds.(*formats.Records), []string{"<i8", "", "<u8", "<f8", "|b1"}
	if records.Count != int64(len(types)) {
		t.Fatalf("it has %d records", records.Count)
	}
	for i, want := range types {
		if record, err := records.Record(t.Context(), int64(i)); err != nil {
			if want != "" || !errors.Is(err, fault.ErrDamaged) || !strings.Contains(err.Error(), "line 3") {
				t.Errorf("record %d: %v", i, err)
			}
		} else if got := record.Features[0].Cell.(*formats.Numbers).Type.String(); got != want {
			t.Errorf("record %d is %s, want %s", i, got, want)
		}
	}
}

func TestIndentedJSONIsRefusedAsAWhole(t *testing.T) {
	for _, text := range []string{"[\n  {\"n\": 1}\n]\n", "\ufeff{\r\n  \"n\": 1\r\n}\r\n"} {
		_, err := Format.Open(t.Context(), formattest.Env(), formats.Input{Place: source.Place{File: source.Bytes("a.jsonl", []byte(text))}})
		if !errors.Is(err, fault.ErrUnsupported) || !strings.Contains(err.Error(), "jq -c") {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func FuzzOpen(f *testing.F) { formattest.Fuzz(f, Format, "tables/*.jsonl") }
