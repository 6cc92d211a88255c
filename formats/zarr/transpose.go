package zarr

// A transposition puts a chunk whose axes were stored in another order back in C order.
type transposition struct {
	item int
	// axes are in C order. There are at least two, and none has length 1.
	axes []movedAxis
}

// A movedAxis is a length, and its strides in items.
type movedAxis struct{ n, dst, src int }

// newTransposition undoes storing axis order[i] of shape as axis i. It reports
// false if that moves no item.
func newTransposition(shape []int64, order []int, item int) (transposition, bool) {
	axes := make([]movedAxis, len(shape))
	for i, dst, src := len(shape)-1, 1, 1; i >= 0; i-- {
		axes[i].n, axes[i].dst, axes[order[i]].src = int(shape[i]), dst, src
		dst, src = dst*int(shape[i]), src*int(shape[order[i]])
	}
	t, moves := transposition{item: item}, false
	for _, axis := range axes {
		if axis.n > 1 {
			t.axes, moves = append(t.axes, axis), moves || axis.dst != axis.src
		}
	}
	return t, moves
}

func (t transposition) undo(dst, src []byte) error {
	if err := checkSize(int64(len(src)), int64(len(dst))); err != nil {
		return err
	}
	switch t.item {
	case 1:
		moveItems(t.axes, dst, src)
	case 2:
		moveItems(t.axes, itemsOf[uint16](dst), itemsOf[uint16](src))
	case 4:
		moveItems(t.axes, itemsOf[uint32](dst), itemsOf[uint32](src))
	case 8:
		moveItems(t.axes, itemsOf[uint64](dst), itemsOf[uint64](src))
	default:
		axes := make([]movedAxis, 0, len(t.axes)+1)
		for _, axis := range t.axes {
			axes = append(axes, movedAxis{axis.n, axis.dst * t.item, axis.src * t.item})
		}
		moveItems(append(axes, movedAxis{t.item, 1, 1}), dst, src)
	}
	return nil
}

// moveItems copies along the axis that is contiguous in dst and the one that is
// contiguous in src together, so that both use whole cache lines.
func moveItems[T any](axes []movedAxis, dst, src []T) {
	last := len(axes) - 1
	across := movedAxis{n: 1}
	var outer []movedAxis
	for _, axis := range axes[:last] {
		if axis.src == 1 {
			across = axis
		} else {
			outer = append(outer, axis)
		}
	}
	movePlanes(outer, across, axes[last], dst, src)
}

func movePlanes[T any](outer []movedAxis, across, along movedAxis, dst, src []T) {
	const side = 16
	switch {
	case len(outer) > 0:
		for i := range outer[0].n {
			movePlanes(outer[1:], across, along, dst[i*outer[0].dst:], src[i*outer[0].src:])
		}
		return
	case along.src == 1:
		copy(dst, src[:along.n])
		return
	}
	var square [side][side]T
	for y := 0; y < across.n; y += side {
		for x := 0; x < along.n; x += side {
			height, width := min(side, across.n-y), min(side, along.n-x)
			for column := range width {
				for row, item := range src[(x+column)*along.src+y:][:height] {
					square[row%side][column%side] = item
				}
			}
			for row := range height {
				copy(dst[(y+row)*across.dst+x:], square[row][:width])
			}
		}
	}
}
