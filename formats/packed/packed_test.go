package packed

import (
	"errors"
	"testing"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/formattest"
)

func TestOnlyAWholeRecordIsKnownWithNoName(t *testing.T) {
	for data, want := range map[string]string{
		"\x81\xa1a\x01":     "msgpack",
		"\xa1\x61a\x01":     "cbor",
		"\xd9\xd9\xf7\x01":  "cbor",
		"\x81\xa1a\x01\x01": "",
		"\x82\xa1a\x01":     "",
		"\x92\x01\x02":      "",
		"7":                 "",
	} {
		ds, err := formattest.Env(Msgpack, CBOR).Open(t.Context(), formattest.Input("field.bin", []byte(data)), "")
		if want == "" && !errors.Is(err, formats.ErrUnknown) || want != "" && (err != nil || ds.Describe().Format != want) {
			t.Errorf("%q: got %v, %v; want format %q", data, ds, err, want)
		}
	}
}

func FuzzMsgpack(f *testing.F) { formattest.Fuzz(f, Msgpack, "tensors/*.msg", "tensors/*.mp") }
func FuzzCBOR(f *testing.F)    { formattest.Fuzz(f, CBOR, "tensors/*.cbor") }
