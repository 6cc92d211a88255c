package arrow

import (
	"os"
	"slices"
	"testing"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/formattest"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/testenv"
)

func FuzzOpen(f *testing.F) {
	formattest.Fuzz(f, Format, "tables/*.arrow", "tables/*.arrows", "tables/*.feather")
}

func TestUncompressedValuesAreRangesOfTheFile(t *testing.T) {
	data, err := os.ReadFile(testenv.Testdata("tables/mixed.arrow"))
	if err != nil {
		t.Fatal(err)
	}
	ds, err := Format.Open(t.Context(), formattest.Env(), formattest.Input("mixed.arrow", data))
	if err != nil {
		t.Fatal(err)
	}
	record, _ := ds.(*formats.Records).Record(t.Context(), 1)
	load := func(name string) formats.Cell {
		cell, err := record.Load(t.Context(), slices.IndexFunc(record.Features, func(f formats.Feature) bool { return f.Name == name }))
		if err != nil {
			t.Fatal(err)
		}
		return cell
	}
	values := []source.Source{load("word").(*formats.Blob).Data, load("ids").(*formats.Numbers).Data}
	for i := range data {
		data[i] = '#' // A copy would not show this.
	}
	for _, value := range values {
		if got, err := source.Read(t.Context(), value, 0, 4); err != nil || string(got) != "####" {
			t.Errorf("it reads %q, %v", got, err)
		}
	}
}
