package outputs

import (
	"strconv"
	"strings"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/fault"
)

// Refuse makes an output's name absent. The message says why, and which view would help.
func Refuse(format string, args ...any) error { return fault.Missingf(format, args...) }

// CannotHold refuses a type. cast is the view that helps where the items are numbers.
func CannotHold(format string, t dtype.Type, cast string) error {
	switch {
	case t.Fields != nil:
		cast = "field/NAME/"
	case t.WordSize() > 8 || t.Kind == dtype.Bytes || t.Kind == dtype.Unicode || t.Kind == dtype.Void:
		cast = "view/uint8/" // no cast takes these
	case t.Kind == dtype.Complex && !strings.Contains(cast, "complex"): // A cast would drop the imaginary part.
		cast = "view/float" + strconv.Itoa(8*t.WordSize()) + "/"
	case t.Kind == dtype.Bool:
		cast = "as/uint8/"
	}
	return Refuse("%s cannot hold items of type %.80s; put %s before the name", format, t, cast)
}

// NoPicture refuses a shape for which PictureOf fails.
func NoPicture(format string, shape []int64) error {
	return Refuse("%s holds H x W, or H x W x 1, 3 or 4, and not shape %v; put slice/, reshape/ or sig/ before the name", format, shape)
}

// NoPlanes refuses a shape whose last two axes are not an image that the format can hold.
func NoPlanes(format string, shape []int64) error {
	return Refuse("%s needs two axes or more, none empty and none too long, and not shape %v; put reshape/ or slice/ before the name", format, shape)
}

// MaxFileSize keeps the offsets in a file of many arrays from overflowing.
const MaxFileSize = 1 << 62

// TooLarge refuses a group whose arrays are more than MaxFileSize.
func TooLarge() error {
	return Refuse("the arrays are more than a file can hold; use data.zarr/, or the file of a group further down")
}
