package formats

import (
	"context"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/tiles"
)

// An Array is a dataset of one n-dimensional array. Most formats set only Data.
type Array struct {
	Header
	// Data holds the items, axes and attributes, and says which axes are a frame.
	Data *tiles.Array
	// Info holds more keys of info.json.
	Info value.Object
	// BigEndian is set where npy and raw files are to be big-endian. Data never is.
	BigEndian bool

	// StoredChunks, if set, visits the place in Data's grid of each chunk that is stored. Where
	// that cannot be told it fails with errors.ErrUnsupported, before any visit.
	StoredChunks func(ctx context.Context, visit func(at []int64) error) error

	// Extent, if set, tells a group's outputs how long a variable of NetCDF-4 is.
	Extent Extent

	// Series opens each of the arrays of a file that may hold several. This one shows the first.
	Series []Opener
	// Levels opens each level of a pyramid, of which this is the first and largest.
	Levels []Opener
	// Sound opens a video's first sound track, and Times gives the second at which each
	// of its frames is shown. Where there is none they give fs.ErrNotExist.
	Sound func(context.Context) (*Array, error)
	Times func() (*tiles.Array, error)
	// Unshaped is the array as it was before flags such as --roi shaped it, or nil.
	Unshaped *Array

	// Set is the first file of a set that any one of its files opens, or "".
	Set string
	// Recording is set where a detector stored more frames than its scan shows.
	Recording *Recording
	// Corrections opens the format's own companion files. It is nil for a
	// format that has none.
	Corrections func(context.Context) (Corrections, error)
}

// An Extent returns the shape that an array's dimensions give it, which may be more than is
// stored, and the little-endian item that stands for the rest, or nil if that is unknown.
type Extent = func(context.Context) (shape []int64, fill []byte, _ error)

// An Opener describes one more array of a file that is open. It reads nothing.
type Opener = func() (*Array, error)

// A Recording is every frame of an acquisition, in or out of its scan.
type Recording struct {
	Frames *tiles.Array
	// Start is the frame at the scan's first position.
	Start int64
}

// Corrections are what turns a detector's counts into a measurement. Each may be nil.
type Corrections struct {
	// Dark and Gain end in a frame's shape; the axes before that are averaged.
	Dark, Gain *tiles.Array
	// Excluded has a frame's shape, and is non-zero for a defective pixel.
	Excluded *tiles.Array
	// Unused says why a companion file that is there could not be applied.
	Unused error
}

// RawLayout describes a file of frames that does not describe itself.
type RawLayout struct {
	// Type is the stored type, and Shape a frame's shape. Both are needed.
	Type  dtype.Type
	Shape []int64
	// These are the bytes to skip: once, before each frame and after each frame.
	FileHeader, FrameHeader, FrameFooter int64
}
