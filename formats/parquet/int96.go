package parquet

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/arrayfs/arrayfs/internal/fault"
)

// An INT96 timestamp, as Spark, Hive and Impala write it, is little-endian:
//
//	offset  size  field
//	0       8     nanoseconds of the day
//	8       4     the day's Julian number
//
// No one unit of 64 bits holds them all: nanoseconds end in the year 2262.
const int96Size = 12

type timeUnit struct {
	name        string
	nanoseconds int64
}

// int96Units go from fine to coarse. The last reaches every Julian day.
var int96Units = []timeUnit{{"[ns]", 1}, {"[us]", 1e3}, {"[ms]", 1e6}}

// An instant is a time since 1970. Its nanoseconds are never negative.
type instant struct{ seconds, nanoseconds int64 }

func floorDivide(a, b int64) (quotient, rest int64) {
	if a%b < 0 {
		return a/b - 1, a%b + b
	}
	return a / b, a % b
}

func instantOf(value []byte) instant {
	const epochDay = 2440588
	day, within := int64(int32(binary.LittleEndian.Uint32(value[8:]))), int64(binary.LittleEndian.Uint64(value))
	if day == 0 && within == 0 {
		return instant{} // Writers mean the epoch by it.
	}
	seconds, nanoseconds := floorDivide(within, 1e9)
	t := instant{(day-epochDay)*86400 + seconds, nanoseconds}
	if wrapped, inRange := t.count(int96Units[1]); !inRange && day < 0 {
		// Spark's count of microseconds overflows on the way to a Julian day, and back.
		seconds, microseconds := floorDivide(wrapped, 1e6)
		return instant{seconds, microseconds * 1e3}
	}
	return t
}

// count returns the whole units since 1970, which wrap around unless inRange.
func (t instant) count(unit timeUnit) (n int64, inRange bool) {
	perSecond := 1e9 / unit.nanoseconds
	n = t.seconds*perSecond + t.nanoseconds/unit.nanoseconds
	seconds, _ := floorDivide(n, perSecond)
	return n, seconds == t.seconds && n != math.MinInt64 // NumPy reads that as no time.
}

// findInt96Unit returns the finest unit that reaches every date of a leaf, as a
// position in int96Units. One unit for all rows lets their arrays be stacked.
func (f *file) findInt96Unit(ctx context.Context, leaf int) (unit int, err error) {
	widen := func(values []byte) {
		for value := range slices.Chunk(values, int96Size) {
			for t := instantOf(value); unit < len(int96Units)-1; unit++ {
				if _, inRange := t.count(int96Units[unit]); inRange {
					break
				}
			}
		}
	}
	for _, group := range f.groups {
		err := group.chunks[leaf].eachPage(ctx, func(p *page) error {
			if p.indexes != nil {
				return nil
			}
			return p.view(ctx, 0, int64(p.count)*int96Size, func(values []byte) error {
				widen(values)
				return nil
			})
		})
		// A page that cannot be decoded fails its own rows, and no others.
		if err != nil && !errors.Is(err, fault.ErrDamaged) && !errors.Is(err, fault.ErrUnsupported) {
			return 0, err
		}
	}
	return unit, nil
}

// countTimes turns the run's INT96 values into counts of the column's unit or,
// where that would round one, of another.
func (r *run) countTimes(usual int) error {
	for _, unit := range slices.Concat(int96Units[usual:usual+1], int96Units) {
		if counts, exact := countsOf(r.numbers, unit); exact {
			r.numbers, r.shown.Unit, r.textScale = counts, unit.name, unit.nanoseconds
			return nil
		}
	}
	return fault.Unsupportedf("no unit of NumPy has both the range and the precision of its INT96 timestamps; write them in microseconds")
}

func countsOf(values []byte, unit timeUnit) (counts []byte, exact bool) {
	for value := range slices.Chunk(values, int96Size) {
		t := instantOf(value)
		n, inRange := t.count(unit)
		if !inRange || t.nanoseconds%unit.nanoseconds != 0 {
			return nil, false
		}
		counts = binary.LittleEndian.AppendUint64(counts, uint64(n))
	}
	return counts, true
}
