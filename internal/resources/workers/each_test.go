package workers

import (
	"errors"
	"io"
	"testing"

	"github.com/arrayfs/arrayfs/internal/fault"
)

func TestEachCallKeepsItsOwnError(t *testing.T) {
	errs := Each(t.Context(), 100, Disk, func(i int) error {
		if i == 0 {
			panic("a bug")
		}
		return io.EOF
	})
	if !errors.Is(errs[0], fault.ErrPanic) || !errors.Is(errs[99], io.EOF) {
		t.Errorf("got %v and %v", errs[0], errs[99])
	}
}

func TestTheErrorIsTheFirstByNumberAndEndsTheWork(t *testing.T) {
	overtaken := make(chan struct{})
	err := UntilError(t.Context(), 100, Disk, func(i int) error {
		switch i {
		case 0:
			<-overtaken
			return io.EOF
		case 1:
			close(overtaken)
		case 99:
			t.Error("the work went on")
		}
		return io.ErrUnexpectedEOF
	})
	if !errors.Is(err, io.EOF) {
		t.Errorf("got %v", err)
	}
}
