package tiles

import (
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/tiles/internal/kernel"
)

// Mapped returns the array of type t whose bytes k makes of a's, in order, as they
// are read. Its shape has as many axes as a's. why names the work.
func (a *Array) Mapped(k kernel.Kernel, t dtype.Type, shape []int64, why string) (*Array, error) {
	view, err := Plain(converting(a.bytes, k, why), t, shape)
	if err != nil {
		return nil, err
	}
	view.stored, view.sig, view.declared = a.stored, a.sig, a.declared
	return view.Like(a.WithoutPacking(why), a.Axes()).finish()
}
