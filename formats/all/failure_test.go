package all

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"testing"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/formattest"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/testenv"
	"github.com/arrayfs/arrayfs/internal/testenv/fixture"
)

// An outage fails one operation of a dataset, as a remote store may.
type outage struct {
	count atomic.Int64
	at    int64
	last  source.LastFailure
}

func (o *outage) strike() error {
	if o.count.Add(1) != o.at {
		return nil
	}
	return o.last.Note(fault.Transientf("the server has stalled"))
}

func (o *outage) Traits() source.Traits { return source.Traits{Failure: o.last.Load()} }

type flakyFile struct {
	source.Source
	*outage
}

func (f flakyFile) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	if err := f.strike(); err != nil {
		return 0, err
	}
	return f.Source.ReadAt(ctx, p, off)
}

type flakyDir struct {
	source.Dir
	*outage
}

func (d flakyDir) Open(ctx context.Context, path string) (source.Source, error) {
	file, err := d.Dir.Open(ctx, path)
	if failure := d.strike(); failure != nil {
		return nil, failure
	} else if err != nil {
		return nil, err
	}
	return flakyFile{file, d.outage}, nil
}

func (d flakyDir) Sub(ctx context.Context, path string) (source.Dir, error) {
	sub, err := d.Dir.Sub(ctx, path)
	if err != nil {
		return nil, err
	}
	return flakyDir{sub, d.outage}, nil
}

func (o *outage) open(ctx context.Context, place source.Place) (formats.Dataset, error) {
	if place.Dir = (flakyDir{place.Dir, o}); place.File != nil {
		place.File = flakyFile{place.File, o}
	}
	return formattest.Env(Formats...).Open(ctx, formats.Input{Place: place}, "")
}

func TestAPassingFailureLeavesNoTrace(t *testing.T) {
	const strikes = 8 // for each fixture, spread over its operations
	local, tried := source.NewLocal(source.LocalOptions{}), map[string]bool{}
	for _, c := range fixture.All(t) {
		if len(c.Args) != 1 || c.Exit != 0 || c.NeedsFFmpeg() || tried[c.Args[0]] {
			continue
		}
		tried[c.Args[0]] = true
		if _, err := os.Stat(testenv.Testdata(c.Args[0])); err != nil {
			continue // a pattern, or a path inside a dataset
		}
		place, err := local.Locate(t.Context(), testenv.Testdata(c.Args[0]))
		if err != nil {
			t.Fatal(err)
		}
		var calm outage
		want, err := calm.open(t.Context(), place)
		if err != nil || formattest.Exercise(t.Context(), want) != nil {
			continue // a plain folder, or a fixture of damage
		}
		operations := calm.count.Load()
		for at := int64(1); at <= operations; at += operations/strikes + 1 {
			ds, err := (&outage{at: at}).open(t.Context(), place)
			if err == nil {
				if got, want := fmt.Sprint(ds.Describe().Warnings), fmt.Sprint(want.Describe().Warnings); got != want {
					t.Errorf("%s, operation %d: the warnings are %s", c.Args[0], at, got)
				}
				err = formattest.Exercise(t.Context(), ds)
				if again := formattest.Exercise(t.Context(), ds); err != nil && again != nil {
					t.Errorf("%s, operation %d: the failure stays: %v", c.Args[0], at, again)
				}
			}
			if err != nil && (!fault.IsTransient(err) || errors.Is(err, fault.ErrDamaged) || errors.Is(err, fault.ErrUnsupported)) {
				t.Errorf("%s, operation %d: it became %v", c.Args[0], at, err)
			}
		}
	}
}
