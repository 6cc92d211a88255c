package raster

import (
	"context"
	"strconv"

	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// MaxTextHeader bounds a header of Words, with its comments.
const MaxTextHeader = 1 << 16

// Words reads text that white space divides, where "#" starts a comment.
type Words struct {
	Text []byte
	// At is just past the last word.
	At int
}

// HeaderWords returns the words at the start of src.
func HeaderWords(ctx context.Context, src source.Source) (*Words, error) {
	text, err := source.Read(ctx, src, 0, min(src.Size(), MaxTextHeader))
	return &Words{Text: text}, err
}

// IsSpace reports white space in ASCII.
func IsSpace(b byte) bool { return b == ' ' || b >= '\t' && b <= '\r' }

// Next returns the next word, which is empty at the end.
func (w *Words) Next() []byte {
	for comment := false; w.At < len(w.Text); w.At++ {
		b := w.Text[w.At]
		comment = b == '#' || comment && b != '\n' && b != '\r'
		if !comment && !IsSpace(b) {
			break
		}
	}
	start := w.At
	for w.At < len(w.Text) && !IsSpace(w.Text[w.At]) && w.Text[w.At] != '#' {
		w.At++
	}
	return w.Text[start:w.At]
}

// Number returns the next word as a whole number, or -1 if it is none.
func (w *Words) Number() int {
	n, err := strconv.ParseUint(string(w.Next()), 10, 31)
	if err != nil {
		return -1
	}
	return int(n)
}
