package csv

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/formattest"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

func TestCellsAreAsWrittenAndABadRowFailsAlone(t *testing.T) {
	const text = "\ufeff\"a,b\";c\r\n007 ;\r\n;\r\n\r\n5\" x\r\n1;2;3\r\n\"two\nlines\";\"\"\"\""
	ds, err := Format.Open(t.Context(), formattest.Env(), formats.Input{Place: source.Place{File: source.Bytes("a.csv", []byte(text))}})
	if err != nil {
		t.Fatal(err)
	}
	records, rows := ds.(*formats.Records), [][]string{{"a,b=007 ", "c="}, {`a,b=5" x`}, nil, {"a,b=two\nlines", `c="`}}
	if records.Count != int64(len(rows)) {
		t.Fatalf("it has %d rows", records.Count)
	}
	for i, want := range rows {
		record, err := records.Record(t.Context(), int64(i))
		if err != nil {
			if want != nil || !errors.Is(err, fault.ErrDamaged) {
				t.Errorf("row %d: %v", i, err)
			}
			continue
		}
		var got []string
		for _, f := range record.Features {
			if blob, ok := f.Cell.(*formats.Blob); ok {
				cell, _ := source.ReadAll(t.Context(), blob.Data, 100)
				got = append(got, f.Name+"="+string(cell))
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("row %d is %q, want %q", i, got, want)
		}
	}
}

func TestALineOfSpacesIsARowOnlyInOneColumn(t *testing.T) {
	for text, want := range map[string]int64{"a,b\n1,2\n  \n3,4\n \t\n": 2, " \na,b\n1,2\n": 1, "a,b\n , \n": 1, "token\nx\n \ny\n": 3} {
		ds, err := Format.Open(t.Context(), formattest.Env(), formats.Input{Place: source.Place{File: source.Bytes("a.csv", []byte(text))}})
		if err != nil {
			t.Fatal(err)
		}
		if got := ds.(*formats.Records).Count; got != want {
			t.Errorf("%q has %d rows, want %d", text, got, want)
		}
	}
}

func TestADoubtfulHeaderIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"Results, March\na;b;c\n1;2;3\n": "delete any title",
		"Results\na,b\n1,2\n":            "delete any title",
		"a|b\n1|2\n":                     "sep=|",
		"a,a,b\n1,2,3\n":                 `several columns are named "a"`,
		",a,,b\n1,2,3,4\n":               `several columns are named ""`,
		"a,b,,\n1,2,,\n":                 "[]",
		"a,b\n1;2,3\n4\n":                "[]",
	} {
		ds, err := Format.Open(t.Context(), formattest.Env(), formattest.Input("a.csv", []byte(text)))
		said := fmt.Sprint(err)
		if err == nil {
			said = fmt.Sprint(ds.Describe().Warnings)
		}
		if !strings.Contains(said, want) {
			t.Errorf("%q gives %s, want %s", text, said, want)
		}
	}
}

func FuzzOpen(f *testing.F) { formattest.Fuzz(f, Format, "tables/*.csv", "tables/*.tsv") }
