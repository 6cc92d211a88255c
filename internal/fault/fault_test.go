package fault

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"syscall"
	"testing"
)

var kinds = map[error]func(string, ...any) error{
	ErrDamaged: Damagedf, ErrUnsupported: Unsupportedf, ErrUsage: Usagef, fs.ErrNotExist: Missingf,
}

func TestATransientFailureOutranksEveryKind(t *testing.T) {
	causes := []error{
		Transientf("the link broke: %w", io.EOF),
		Transientf("no credentials: %w", fs.ErrNotExist),
		fmt.Errorf("offset 5: %w", Transientf("it changed: %w", Damagedf("cut short"))),
		&fs.PathError{Op: "read", Path: "a.tar", Err: syscall.ESTALE},
		context.Canceled,
	}
	for _, cause := range causes {
		for _, wrap := range kinds {
			for _, format := range []string{"a header: %w", "a header: %v"} {
				err := wrap(format, cause)
				if !IsTransient(err) || errors.Is(err, io.EOF) || err.Error() != "a header: "+cause.Error() {
					t.Errorf("%q is not just transient", err)
				}
				for kind := range kinds {
					if errors.Is(err, kind) {
						t.Errorf("%q passes for %q", err, kind)
					}
				}
			}
		}
	}
}

func TestOtherCausesTakeTheKind(t *testing.T) {
	for kind, wrap := range kinds {
		if err := wrap("a header: %w", io.ErrUnexpectedEOF); !errors.Is(err, kind) || !errors.Is(err, io.ErrUnexpectedEOF) || IsTransient(err) {
			t.Errorf("%q is not %q", err, kind)
		}
	}
}

func TestCancellationStaysVisible(t *testing.T) {
	if err := Damagedf("a header: %w", context.Canceled); !errors.Is(err, context.Canceled) {
		t.Errorf("%q hides its cancellation", err)
	}
}
