package stack

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/pyliteral"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/readahead"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

// maxAhead bounds the bytes of the members that are read ahead.
const maxAhead = 64 << 20

// joined is the bytes of a sequence's arrays, end to end.
type joined struct {
	*sequence
	model *tiles.Array
	rate  rate
	// axes is what the members agree on.
	axes []tiles.Axis
	// mixed is set where the members are not all packed alike, and scaled in
	// the copy that gives each member's physical values.
	mixed, scaled bool
	traits        source.Traits
	// A stack's members are each bytes long. Otherwise member i stops at ends[i].
	each int64
	ends []int64
	// readers follows readers in order, by the numbers of members.
	readers readahead.Tracker
}

func (s *sequence) array(ctx context.Context, header formats.Header, first *formats.Array) (formats.Dataset, error) {
	j := &joined{sequence: s, model: first.Data, rate: rateOf(first), axes: first.Data.Axes(), each: first.Data.Bytes().Size()}
	shape, err := j.measure(ctx)
	if err != nil {
		return nil, err
	}
	data, err := tiles.Plain(j, first.Data.Type(), shape)
	if err != nil {
		return nil, err
	}
	// A readout stays a frame. Otherwise a stack's frame is a whole member.
	if sig := first.Data.Sig(); !s.newAxis || sig < len(shape)-2 {
		if data, err = data.WithSig(sig); err != nil {
			return nil, err
		}
	}
	if s.newAxis {
		j.axes = slices.Insert(j.axes, 0, tiles.Axis{})
	} else if s.count > 1 && j.rate.unit == "" {
		j.axes[0] = j.axes[0].Unscaled()
	}
	if data = data.Like(first.Data, j.axes); j.mixed {
		data = data.WithScaledBytes(j.physical())
	}
	return &formats.Array{Header: header, Data: data, BigEndian: first.BigEndian}, nil
}

// physical returns the members end to end, each scaled by its own attributes.
func (j *joined) physical() *joined {
	widen := func(size int64) int64 { return size / int64(max(j.model.Type().Size, 1)) * 8 }
	p := &joined{sequence: j.sequence, model: j.model, rate: j.rate, mixed: true, scaled: true, traits: j.traits, each: widen(j.each)}
	p.traits.Decoded = cmp.Or(p.traits.Decoded, "scaling")
	for _, end := range j.ends {
		p.ends = append(p.ends, widen(end))
	}
	return p
}

// bytesOf returns what member i adds to the whole.
func (j *joined) bytesOf(ctx context.Context, i int) (source.Source, error) {
	a, err := get[*formats.Array](ctx, j.sequence, i)
	if err == nil {
		err = j.compare(i, a)
	}
	switch {
	case err != nil:
		return nil, err
	case j.scaled:
		scaled, err := a.Data.Scaled()
		if err != nil {
			return nil, fault.Unsupportedf("%s: %v", j.name(i), err)
		}
		return scaled.Bytes(), nil
	case !j.mixed && !a.Data.PackedLike(j.model):
		return nil, j.unequal(i, "values of its own scale, offset or fill value", "those")
	}
	return a.Data.Bytes(), nil
}

// common returns what holds of both axes.
func common(x, y tiles.Axis) tiles.Axis {
	if x.Name != y.Name {
		x.Name = ""
	}
	if x.Tie != y.Tie {
		x.Tie = ""
	}
	if x.Offset != y.Offset {
		x.Offset = 0
	}
	if x.Unit != y.Unit || x.Scale != y.Scale {
		return x.Unscaled()
	}
	return x
}

// measure compares the checked members, and returns the shape of the whole.
func (j *joined) measure(ctx context.Context) ([]int64, error) {
	shape := j.model.Shape()
	if !j.newAxis && len(shape) == 0 {
		return nil, fault.Unsupportedf("%s: a single number has no axis to be concatenated along; use --stack", j.name(j.first.index))
	}
	var length, size int64
	sets := map[string]int{}
	err := eachChecked(ctx, j.sequence, func(i int, a *formats.Array) error {
		if err := j.compare(i, a); err != nil {
			return err
		}
		if other, seen := sets[a.Set]; seen && a.Set != "" && j.name(other) != j.name(i) {
			return fault.Usagef("%s and %s each open the same set of files; name only one of them", j.name(other), j.name(i))
		}
		sets[a.Set] = i
		for k, axis := range a.Data.Axes() {
			if j.rate.unit == "" || axis.Unit != "s" { // Rates are compared with a tolerance.
				j.axes[k] = common(j.axes[k], axis)
			}
		}
		j.mixed = j.mixed || !a.Data.PackedLike(j.model)
		bytes := a.Data.Bytes()
		j.traits.Include(source.TraitsOf(bytes))
		if !j.newAxis {
			length, size = length+a.Data.Shape()[0], size+bytes.Size()
			j.ends = append(j.ends, size)
		}
		if length < 0 || size < 0 || j.each > math.MaxInt64/int64(j.count) {
			return fault.Unsupportedf("%s: joined, the arrays would be longer than a file can be", j.name(i))
		}
		return nil
	})
	if j.newAxis {
		return slices.Concat([]int64{int64(j.count)}, shape), err
	}
	return slices.Concat([]int64{length}, shape[1:]), err
}

func (j *joined) compare(i int, member *formats.Array) error {
	if j.rate.unit != "" {
		if own := rateOf(member); own.differs(j.rate) {
			return j.unequal(i, own.String(), j.rate.String())
		}
	}
	a := member.Data
	got, want := a.Shape(), j.model.Shape()
	if !j.newAxis && len(got) == len(want) {
		got, want = got[1:], want[1:]
	}
	if a.Type().Equal(j.model.Type()) && slices.Equal(got, want) {
		return nil
	}
	describe := func(a *tiles.Array) string {
		return fmt.Sprintf("%s of shape %s", a.Type(), pyliteral.Tuple(a.Shape()))
	}
	return j.unequal(i, describe(a), describe(j.model))
}

func (j *joined) Name() string {
	if j.count == 1 {
		return j.name(0)
	}
	return fmt.Sprintf("%s and %d more", j.name(0), j.count-1)
}

func (j *joined) Size() int64           { return j.start(j.count) }
func (j *joined) Traits() source.Traits { return j.traits }
func (j *joined) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	return source.ReadLent(ctx, j, p, off)
}

// start is where member i begins.
func (j *joined) start(i int) int64 {
	if j.newAxis || i == 0 {
		return int64(i) * j.each
	}
	return j.ends[i-1]
}

func (j *joined) Lend(ctx context.Context, loan *source.Loan, off, n int64) error {
	for i := sort.Search(j.count, func(i int) bool { return j.start(i+1) > off }); n > 0; i++ {
		bytes, err := j.bytesOf(ctx, i)
		if err != nil {
			return err
		}
		j.readAhead(i)
		take := min(n, j.start(i+1)-off)
		if err := loan.Borrow(ctx, bytes, off-j.start(i), take); err != nil {
			return err
		}
		off, n = off+take, n-take
	}
	return nil
}

// readAhead has idle workers decode or fetch the next members for a reader that
// has moved on to member i from the one before. No member can see that itself.
func (j *joined) readAhead(i int) {
	if j.traits.Decoded == "" && !j.traits.Remote {
		return
	}
	resource, room := workers.For(j.traits.Remote), min(j.rt.Cache.Budget()/4, maxAhead)
	members := min(int64(2*resource.Limit()), room/max(j.start(i+1)-j.start(i), 1))
	ahead := j.readers.Observe(readahead.Policy{Gap: 1, After: 2, Max: members}, int64(i), 1, 0).Ahead
	for next := int(ahead.From); next < min(int(ahead.To), j.count) && j.start(next+1)-j.start(i+1) <= room; next++ {
		j.rt.Workers.Offer(resource, func(ctx context.Context) {
			if !j.readers.Wants(readahead.Range{From: int64(next), To: int64(next)}, 0) {
				return
			}
			if a, err := get[*formats.Array](ctx, j.sequence, next); err == nil {
				source.Prefetch(a.Data.Bytes(), 0, j.start(next+1)-j.start(next))
			}
		})
	}
}
