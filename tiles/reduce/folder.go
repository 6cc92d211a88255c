package reduce

import "github.com/arrayfs/arrayfs/internal/data/shapes"

// A folder leads the rows of one piece to their accumulators.
type folder struct {
	acc []byte
	// fold takes up to loops[0].n rows at once.
	fold    func(acc, rows []byte)
	rowSize int64
	rowAcc  int64  // the bytes of accumulators that a row goes to
	loops   []loop // over rows, innermost first
	row     int64  // how many have been added
}

// A loop takes n steps of stride bytes through the accumulators. That is 0 inside a bin.
type loop struct{ n, stride int64 }

// newFolder returns the folder for a piece that has a part of each of a cell's bins.
func (r *reduction) newFolder(acc []byte, cell, part []int64) *folder {
	accItem := int64(r.fold.Type.Size)
	var loops []loop
	add := func(l loop) {
		last := len(loops) - 1
		switch {
		case l.n == 1:
		case last >= 0 && l.stride == loops[last].n*loops[last].stride && (last > 0 || l.n*loops[0].n <= maxRowItems):
			loops[last].n *= l.n
		default:
			loops = append(loops, l)
		}
	}
	add(loop{r.parts, accItem})
	for i := len(cell) - 1; i >= 0; i-- {
		add(loop{part[i], 0})
		add(loop{cell[i], r.accSize(shapes.Product(cell[i+1:]))})
	}
	loops = append(loops, loop{1, 0}, loop{1, 0})

	row := loops[0]
	f := &folder{acc: acc, fold: r.fold.Along, rowSize: row.n * int64(r.input.Type().Size) / r.parts, rowAcc: accItem, loops: loops[1:]}
	together := accItem // the stride of rows that one call can take
	if row.stride != 0 {
		f.fold, f.rowAcc, together = r.fold.Across, row.n*accItem, 0
	}
	if f.loops[0].stride != together {
		f.loops = append([]loop{{1, together}}, f.loops...)
	}
	return f
}

// add takes the next rows.
func (f *folder) add(rows []byte) error {
	inner := f.loops[0]
	for len(rows) > 0 {
		var at int64
		for rest, i := f.row, 0; rest > 0; i++ {
			at, rest = at+rest%f.loops[i].n*f.loops[i].stride, rest/f.loops[i].n
		}
		n := min(inner.n-f.row%inner.n, int64(len(rows))/f.rowSize)
		f.fold(f.acc[at:][:f.rowAcc+(n-1)*inner.stride], rows[:n*f.rowSize])
		rows, f.row = rows[n*f.rowSize:], f.row+n
	}
	return nil
}
