package kernel

import (
	"math"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
)

// An Op is what a Fold makes of two numbers.
type Op string

// The operations. NaN wins in all of them, and -0 is less than 0.
const (
	Sum Op = "sum"
	Min Op = "min"
	Max Op = "max"
)

// A Fold combines items into accumulators, in an order that is the same on every processor.
type Fold struct {
	// Type is that of an accumulator: one that holds any sum, and else the items' own.
	Type dtype.Type
	// Reset makes accumulators that have seen no item.
	Reset func(acc []byte)
	// Across takes rows of as many items as there are accumulators, each to its own.
	Across func(acc, rows []byte)
	// Along takes a row for each accumulator.
	Along func(acc, rows []byte)
	// Merge is Across for a row of other accumulators.
	Merge func(acc, other []byte)
}

// NewFold returns the fold for accumulators that take up to count items each. It
// reports false unless t is an integer, float32 or float64.
//
// Short sums of short integers get short accumulators, since those are read and
// written for every item (the workload science.eer_fractions).
func NewFold(op Op, t dtype.Type, count int64) (Fold, bool) {
	if op == Sum {
		switch name := t.String(); {
		case name == "|i1" && count <= 1<<8:
			return newSum[int16, int8](t), true
		case name == "|u1" && count <= 1<<8:
			return newSum[uint16, uint8](t), true
		case name == "|i1" && count <= 1<<24:
			return newSum[int32, int8](t), true
		case name == "|u1" && count <= 1<<24:
			return newSum[uint32, uint8](t), true
		case name == "<i2" && count <= 1<<16:
			return newSum[int32, int16](t), true
		case name == "<u2" && count <= 1<<16:
			return newSum[uint32, uint16](t), true
		}
	}
	switch t.String() {
	case "|i1":
		return newFold[int64, int8](op, t, math.MinInt8, math.MaxInt8), true
	case "<i2":
		return newFold[int64, int16](op, t, math.MinInt16, math.MaxInt16), true
	case "<i4":
		return newFold[int64, int32](op, t, math.MinInt32, math.MaxInt32), true
	case "<i8":
		return newFold[int64, int64](op, t, math.MinInt64, math.MaxInt64), true
	case "|u1":
		return newFold[uint64, uint8](op, t, 0, math.MaxUint8), true
	case "<u2":
		return newFold[uint64, uint16](op, t, 0, math.MaxUint16), true
	case "<u4":
		return newFold[uint64, uint32](op, t, 0, math.MaxUint32), true
	case "<u8":
		return newFold[uint64, uint64](op, t, 0, math.MaxUint64), true
	case "<f4":
		return newFold[float64](op, t, float32(math.Inf(-1)), float32(math.Inf(1))), true
	case "<f8":
		return newFold[float64](op, t, math.Inf(-1), math.Inf(1)), true
	}
	return Fold{}, false
}

func newFold[Wide, S number](op Op, t dtype.Type, least, most S) Fold {
	if op == Sum {
		return newSum[Wide, S](t)
	}
	vector := vectorFolds[string(op)+" "+t.String()]
	f := loops[S, S]{most, minAcross[S], minAlong[S], vector}
	if op == Max {
		f = loops[S, S]{least, maxAcross[S], maxAlong[S], vector}
	}
	return f.fold(t, f, nil)
}

func newSum[A, S number](t dtype.Type) Fold {
	acc := dtype.Type{Kind: t.Kind, Size: sizeOf[A]()}
	name := func(from dtype.Type) string { return from.String() + " in " + acc.String() }
	merge := loops[A, A]{0, sumAcross[A, A], sumAlong[A, A], vectorFolds[name(acc)]}
	return loops[A, S]{0, sumAcross[A, S], sumAlong[A, S], vectorFolds[name(t)]}.fold(acc, merge, vectorBins[name(t)])
}

// A vectorFold is Across for a positive multiple of lanes accumulators, and for rows that are stride bytes apart.
type vectorFold func(acc, src []byte, rows, stride int)

// vectorFolds holds those that this processor has, by operation and type, or for a sum by its two types.
var vectorFolds map[string]vectorFold

// vectorBins holds sums Along short rows, by their types and by the length of a row.
// Each takes a positive multiple of lanes accumulators.
var vectorBins map[string]map[int]loop

// loops are the parts of a Fold of items S into accumulators A.
type loops[A, S number] struct {
	start  A
	across func(acc []A, row []S)
	along  func(acc []A, rows []S, n int)
	vector vectorFold
}

const (
	// The accumulators for stripBytes of a row stay in the first-level cache while all rows pass them.
	stripBytes = 4096
	// ways is how many accumulators a long row is dealt to.
	ways = 2 * lanes
)

func (l loops[A, S]) fold(t dtype.Type, merge loops[A, A], bins map[int]loop) Fold {
	return Fold{
		Type:   t,
		Reset:  func(acc []byte) { l.reset(items[A](acc)) },
		Across: l.acrossRows,
		Merge:  merge.acrossRows,
		Along: func(acc, rows []byte) {
			count := len(acc) / sizeOf[A]()
			n := len(rows) / sizeOf[S]() / count
			if n >= 2*ways {
				l.alongLongRows(items[A](acc), rows, n*sizeOf[S](), merge)
				return
			}
			done := 0
			if vector := bins[n]; vector != nil && count >= lanes {
				done = count &^ (lanes - 1)
				vector(acc[:done*sizeOf[A]()], rows[:done*n*sizeOf[S]()])
			}
			l.along(items[A](acc)[done:], items[S](rows)[done*n:], n)
		},
	}
}

func (l loops[A, S]) reset(acc []A) {
	if l.start == 0 {
		clear(acc)
		return
	}
	acc[0] = l.start
	for n := 1; n < len(acc); n *= 2 {
		copy(acc[n:], acc[:n])
	}
}

func (l loops[A, S]) acrossRows(acc, rows []byte) {
	width, done := len(acc)/sizeOf[A](), 0
	stride := width * sizeOf[S]()
	for l.vector != nil && width-done >= lanes {
		n := min(stripBytes/sizeOf[S](), (width-done)&^(lanes-1))
		l.vector(acc[done*sizeOf[A]():][:n*sizeOf[A]()], rows[done*sizeOf[S]():], len(rows)/stride, stride)
		done += n
	}
	for rest, src := items[A](acc)[done:], items[S](rows); len(rest) > 0 && len(src) > 0; src = src[width:] {
		l.across(rest, src[done:width])
	}
}

// alongLongRows folds each row as if it were rows of ways items, and then folds the results.
func (l loops[A, S]) alongLongRows(acc []A, rows []byte, size int, merge loops[A, A]) {
	pooled := strips.Get().(*[stripSize]byte)
	defer strips.Put(pooled)
	strip, whole := pooled[:ways*sizeOf[A]()], size-size%(ways*sizeOf[S]())
	dealt := items[A](strip)
	for i := range acc {
		l.reset(dealt)
		l.acrossRows(strip, rows[:whole])
		rest := items[S](rows[whole:size])
		l.across(dealt[:len(rest)], rest)
		merge.along(acc[i:i+1], dealt, ways)
		rows = rows[size:]
	}
}

func sumAcross[A, S number](acc []A, row []S) {
	for i, v := range row[:len(acc)] {
		acc[i] += A(v)
	}
}

func minAcross[S number](acc, row []S) {
	for i, v := range row[:len(acc)] {
		acc[i] = min(acc[i], v)
	}
}

func maxAcross[S number](acc, row []S) {
	for i, v := range row[:len(acc)] {
		acc[i] = max(acc[i], v)
	}
}

func sumAlong[A, S number](acc []A, rows []S, n int) {
	switch n {
	case 2: // The usual bins are twice as fast without an inner loop.
		for i := range acc {
			row := (*[2]S)(rows[2*i:])
			acc[i] += A(row[0]) + A(row[1])
		}
	case 4:
		for i := range acc {
			row := (*[4]S)(rows[4*i:])
			acc[i] += (A(row[0]) + A(row[1])) + (A(row[2]) + A(row[3]))
		}
	default:
		for i, sum := range acc {
			for _, v := range rows[i*n:][:n] {
				sum += A(v)
			}
			acc[i] = sum
		}
	}
}

func minAlong[S number](acc, rows []S, n int) {
	for i, least := range acc {
		for _, v := range rows[i*n:][:n] {
			least = min(least, v)
		}
		acc[i] = least
	}
}

func maxAlong[S number](acc, rows []S, n int) {
	for i, most := range acc {
		for _, v := range rows[i*n:][:n] {
			most = max(most, v)
		}
		acc[i] = most
	}
}

// QuietNaN returns the kernel that gives every NaN of t the bits of NumPy's nan,
// where processors differ in those that a Fold leaves.
func QuietNaN(t dtype.Type) Kernel {
	switch {
	case t.Equal(dtype.Float32):
		return replaceNaN(math.Float32frombits(0x7fc00000))
	case t.Equal(dtype.Float64):
		return replaceNaN(math.Float64frombits(0x7ff8 << 48))
	}
	return Kernel{}
}

func replaceNaN[F float](nan F) Kernel {
	return typed(func(dst, src []F) {
		for i, v := range src {
			if math.IsNaN(float64(v)) {
				v = nan
			}
			dst[i] = v
		}
	})
}

// Round is the kernel that rounds float64 to whole numbers, ties to even.
var Round = typed(func(dst, src []float64) {
	for i, v := range src {
		dst[i] = math.RoundToEven(v)
	}
})
