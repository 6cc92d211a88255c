package source_test

import (
	"bytes"
	"errors"
	"os"
	"syscall"
	"testing"

	"github.com/arrayfs/arrayfs/internal/storage/source"
)

func checkedLoan(t *testing.T, src source.Source) *source.Loan {
	t.Helper()
	loan := source.NewLoan(len(content), nil)
	must(t, loan.Borrow(t.Context(), src, 0, src.Size()), loan.Check())
	return loan
}

func TestAWriterWaitsForBytesThatAreLent(t *testing.T) {
	path, place := stored(t, source.LocalOptions{IO: source.Mmap})
	loan := checkedLoan(t, place.File)
	// Without O_NONBLOCK this open would wait. Where there are no leases it succeeds, and the loan is a copy.
	file, err := os.OpenFile(path, os.O_WRONLY|syscall.O_NONBLOCK, 0)
	if !errors.Is(err, syscall.EWOULDBLOCK) {
		must(t, err)
		_, err = file.Write(make([]byte, len(content)))
		must(t, err, file.Close())
	}
	if !bytes.Equal(bytes.Join(loan.Slices(), nil), content) {
		t.Error("the lent bytes changed")
	}
	loan.Release()
	must(t, os.WriteFile(path, make([]byte, len(content)), 0o644))
	if _, err := source.Read(t.Context(), place.File, 0, 10); err == nil {
		t.Error("a read after the write succeeds")
	}
}

func TestAFileThatIsOpenForWritingIsCopied(t *testing.T) {
	path, place := stored(t, source.LocalOptions{IO: source.Mmap})
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	must(t, err)
	defer file.Close()
	loan := checkedLoan(t, place.File)
	defer loan.Release()
	_, err = file.Write(make([]byte, len(content)))
	must(t, err)
	if !bytes.Equal(bytes.Join(loan.Slices(), nil), content) {
		t.Error("the lent bytes changed")
	}
}

func TestAWriterThatChangesNothingDoesNoHarm(t *testing.T) {
	path, place := stored(t, source.LocalOptions{IO: source.Mmap})
	checkedLoan(t, place.File).Release()
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	must(t, err)
	must(t, file.Close())
	checkedLoan(t, place.File).Release()
}
