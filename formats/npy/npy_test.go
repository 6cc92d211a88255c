package npy

import (
	"encoding/binary"
	"errors"
	"strings"
	"testing"

	"github.com/arrayfs/arrayfs/formats/internal/formattest"
	"github.com/arrayfs/arrayfs/internal/fault"
)

func TestBadHeadersAreRefused(t *testing.T) {
	const sound = "{'descr': '<u2', 'fortran_order': False, 'shape': (2,)}"
	for name, c := range map[string]struct {
		header string
		kind   error
	}{
		"sound":           {sound, nil},
		"negative length": {strings.Replace(sound, "2,", "-2,", 1), fault.ErrDamaged},
		"order as text":   {strings.Replace(sound, "False", "'C'", 1), fault.ErrDamaged},
		"no dict":         {"[1]", fault.ErrDamaged},
		"unknown type":    {strings.Replace(sound, "u2", "u3", 1), fault.ErrUnsupported},
		"too many axes":   {strings.Replace(sound, "2,", strings.Repeat("1,", 65), 1), fault.ErrUnsupported},
		"too long":        {sound + strings.Repeat(" ", maxHeader), fault.ErrUnsupported},
		"no pickle":       {strings.Replace(sound, "<u2", "|O", 1), fault.ErrDamaged},
	} {
		file := binary.LittleEndian.AppendUint32([]byte(magic+"\x02\x00"), uint32(len(c.header)))
		file = append(file, c.header+"\x01\x00\x02\x00"...)
		if _, err := formattest.Env(Format).Open(t.Context(), formattest.Input("a.npy", file), ""); !errors.Is(err, c.kind) {
			t.Errorf("%s: got %v, want %v", name, err, c.kind)
		}
	}
}

func TestASecondArrayInAFileIsNamed(t *testing.T) {
	const header = "{'descr': '<u2', 'fortran_order': False, 'shape': (2,)}"
	one := string(binary.LittleEndian.AppendUint16([]byte(magic+"\x01\x00"), uint16(len(header)))) + header + "\x01\x00\x02\x00"
	for file, warnings := range map[string]int{one: 0, one + "some padding": 0, one + one: 1} {
		ds, err := formattest.Env(Format).Open(t.Context(), formattest.Input("a.npy", []byte(file)), "")
		if err != nil || len(ds.Describe().Warnings) != warnings {
			t.Errorf("%q: got %v, %v, want %d warnings", file, ds, err, warnings)
		}
	}
}

func FuzzOpen(f *testing.F) { formattest.Fuzz(f, Format, "npy/*.npy", "tensors/*.npy") }

func FuzzZipped(f *testing.F) {
	formattest.FuzzZipped(f, Zipped, "npy/compressed.npz", "tensors/objects.npz")
}
