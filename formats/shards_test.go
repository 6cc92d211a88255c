package formats_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

func TestLazyShardsOpenEachPartOnceAndOnlyWhenAsked(t *testing.T) {
	var places []source.Place
	for _, name := range []string{"0", "1", "2", "odd"} {
		places = append(places, source.Place{File: source.Bytes(name, nil), Dir: source.MapDir(".", nil), Base: name})
	}
	var opens atomic.Int32
	open := func(_ context.Context, i int) (formats.Dataset, error) {
		place := places[i]
		if opens.Add(1); place.Base == "odd" {
			return &formats.Archive{}, nil
		}
		return &formats.Records{Source: place.File}, nil
	}
	shards, err := formats.JoinLazily(places[:3], &formats.Records{}, open)
	if err != nil || opens.Load() != 0 {
		t.Fatalf("joining gave %v and opened %d parts", err, opens.Load())
	}
	last, err := shards.Part(t.Context(), 2)
	if err != nil || last.(*formats.Records).Source.Name() != "2" || opens.Load() != 1 {
		t.Fatalf("part 2 is %v (%v), after %d opens", last, err, opens.Load())
	}
	if parts, err := shards.Parts(t.Context()); err != nil || len(parts) != 3 || parts[2] != last || opens.Load() != 2 {
		t.Errorf("all parts are %v (%v), after %d opens", parts, err, opens.Load())
	}
	mixed, _ := formats.JoinLazily(places, &formats.Records{}, open)
	if _, err := mixed.Parts(t.Context()); !errors.Is(err, fault.ErrUnsupported) {
		t.Errorf("an archive among records gives %v", err)
	}
}
