package unpickle

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/storage/source/sourcetest"
)

func open(ctx context.Context, pickle string) (formats.Dataset, error) {
	return Open(ctx, resources.New(resources.Options{}), source.Bytes("a.pkl", []byte(pickle)), 0)
}

const byteType = "cnumpy\ndtype\nVu1\n\x85R(K\x03V|\nNNNI-1\nI-1\nK\x00tb"

// byteArray pushes a uint8 array, as protocol 5 stores one.
func byteArray(items, shape string) string {
	return "cnumpy.core.numeric\n_frombuffer\n(" + items + byteType + shape + "VC\ntR"
}

var anArray = byteArray("C\x02ab", "K\x02\x85")

// doubled puts the top object in a pair with itself, that pair in another, and so on.
func doubled(times int) string { return strings.Repeat("2\x86", times) }

// The fixtures cover what Python writes today. These are what pickle.loads
// makes of the opcodes and forms that it only reads.
func TestRareOpcodes(t *testing.T) {
	for pickle, want := range map[string]string{
		"(K\x012K\x020l.":                            `[1,1]`,
		"K\x01(K\x02K\x031(0.":                       `1`,
		"(Va\nK\x01d.":                               `{"a":1}`,
		"(icollections\nOrderedDict\nVa\nNs.":        `{"a":null}`,
		"(c__builtin__\nset\n]K\x07ao.":              `[7]`,
		"\x8b\x02\x00\x00\x00\x00\x80.":              `-32768`,
		"\x8a\x00.":                                  `0`,
		"\x8d\x01\x00\x00\x00\x00\x00\x00\x00a.":     `"a"`,
		"K\x05r\xff\xff\xff\x7f0j\xff\xff\xff\x7f.":  `5`,
		"K\x01q\x01K\x02q\x00K\x03\x94(h\x01h\x02t.": `[1,3]`,
		"S'\\x00\\t\\\\'\n.":                         `"\u0000\t\\"`,
		"(I00\nI1\nF-inf\nt.":                        `[false,1,"-Infinity"]`,
	} {
		ds, err := open(t.Context(), pickle)
		if err != nil {
			t.Errorf("%q: %v", pickle, err)
			continue
		}
		if v, err := ds.(*formats.Value).Load(t.Context()); err != nil || string(value.Append(nil, v)) != want {
			t.Errorf("%q: got %s, %v; want %s", pickle, value.Append(nil, v), err, want)
		}
	}
}

func TestANegativeViewIsRightFromAnyOffset(t *testing.T) {
	stored, want := sourcetest.Content(4000), []byte{}
	for item := range slices.Chunk(stored, 4) {
		want = binary.BigEndian.AppendUint32(want, -binary.BigEndian.Uint32(item))
	}
	sourcetest.Run(t, want, func(t *testing.T) source.Source {
		view, err := signs{negative: true}.apply(source.Bytes("a", stored), dtype.Int32, true)
		if err != nil {
			t.Fatal(err)
		}
		return view
	})
}

func TestRefusals(t *testing.T) {
	for name, c := range map[string]struct {
		pickle, message string
		kind            error
	}{
		"call":             {"cmath\nsqrt\nK\x04\x85R.", `"math.sqrt"`, fault.ErrUnsupported},
		"class":            {"ccopy_reg\n_reconstructor\n(cmine\nPose\nNNtR}b.", `"mine.Pose"`, fault.ErrUnsupported},
		"call in argument": {"cbuiltins\nset\ncmine\nitems\n)R\x85R.", `"mine.items"`, fault.ErrUnsupported},
		"other codec":      {"c_codecs\nencode\nVa\nVrot13\n\x86R.", "_codecs.encode", fault.ErrUnsupported},
		"extension":        {"\x82\x05.", "extension 5", fault.ErrUnsupported},
		"persistent id":    {"Pkey\n.", "persistent id", fault.ErrUnsupported},
		"outside buffer":   {byteArray("\x97", "K\x02\x85") + ".", "buffer_callback", fault.ErrUnsupported},
		"joblib":           {"cjoblib.numpy_pickle\nNumpyArrayWrapper\n)\x81\x07", "joblib", fault.ErrUnsupported},
		"newer protocol":   {"\x80\x06N.", "protocol 6", fault.ErrUnsupported},
		"array as a key":   {"}" + anArray + "Ns.", "key is an array", fault.ErrUnsupported},
		"circular value":   {"]2a.", "contains itself", fault.ErrUnsupported},
		"deep value":       {"N" + strings.Repeat("\x85", 100_000) + ".", "deeper", fault.ErrUnsupported},
		"doubled value":    {"N" + doubled(100) + ".", "1 GiB", fault.ErrUnsupported},
		"doubled group":    {anArray + doubled(20) + ".", "repeats its objects", fault.ErrUnsupported},
		"long integer":     {"L" + strings.Repeat("9", maxLong+1) + "\n.", "integer is longer", fault.ErrUnsupported},

		"no opcode":       {"N\x07.", "offset 1: 0x07", fault.ErrDamaged},
		"no stop":         {"N", "cut short", fault.ErrDamaged},
		"empty stack":     {"(.", "lacks the objects", fault.ErrDamaged},
		"no mark":         {"t.", "lacks its mark", fault.ErrDamaged},
		"empty memo":      {"h\x09.", "never made", fault.ErrDamaged},
		"key with no end": {"}(Nu.", "do not fit", fault.ErrDamaged},
		"claimed length":  {"\x8e\xff\xff\xff\xff\xff\xff\xff\xff.", "cut short", fault.ErrDamaged},
		"too few items":   {byteArray("C\x02ab", "K\x03\x85") + ".", "takes 3 bytes", fault.ErrDamaged},
		"shape of text":   {byteArray("C\x02ab", "Va\n") + ".", "_frombuffer is called with", fault.ErrUnsupported},
	} {
		if _, err := open(t.Context(), c.pickle); !errors.Is(err, c.kind) || !strings.Contains(err.Error(), c.message) || !strings.HasPrefix(err.Error(), "a.pkl: ") {
			t.Errorf("%s: got %v, want %q", name, err, c.message)
		}
	}
}

func TestAChildThatExpandsFailsAlone(t *testing.T) {
	ds, err := open(t.Context(), "("+anArray+"N"+doubled(100)+"t.")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := ds.(*formats.Group).Child(t.Context(), "0"); err != nil {
		t.Error(err)
	}
	if _, err := ds.(*formats.Group).Child(t.Context(), "1"); !errors.Is(err, errTooLong) {
		t.Errorf("got %v", err)
	}
}

func TestKeysThatAreSpelledAlikeGiveAWarning(t *testing.T) {
	ds, err := open(t.Context(), "}(K\x01"+anArray+"V1\nNu.")
	if err != nil || len(ds.Describe().Warnings) != 1 {
		t.Errorf("got %v, %v", ds, err)
	}
}

func TestParsingStopsAtItsBudget(t *testing.T) {
	objectType := strings.Replace(byteType, "u1", "O8", 1)
	for name, pickle := range map[string]string{
		"lists":   strings.Repeat("]", 1<<16),
		"marks":   strings.Repeat("(", 1<<18),
		"line":    "V" + strings.Repeat("a", 1<<21),
		"copies":  "cbuiltins\nset\n\x94(" + strings.Repeat("N", 1000) + "l\x85\x94" + strings.Repeat("h\x00h\x01R0", 100),
		"no rows": "cnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\n\x85R(K\x01I99999999999\nK\x00\x86" + objectType + "\x89]tb",
	} {
		m := newMachine(source.Bytes("a.pkl", []byte(pickle+".")), 0, new(budget(1<<20)))
		if _, err := m.load(t.Context()); !errors.Is(err, errOverBudget) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

type counted struct {
	source.Source
	bytes int
}

func (c *counted) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	c.bytes += len(p)
	return c.Source.ReadAt(ctx, p, off)
}

func TestOpeningSkipsTheItemsOfArrays(t *testing.T) {
	const size = 1 << 20
	length := string(binary.LittleEndian.AppendUint32(nil, size))
	long := byteArray("B"+length+strings.Repeat("x", size), "J"+length+"\x85")
	src := &counted{Source: source.Bytes("a.pkl", []byte("("+long+long+"t."))}
	if _, err := Open(t.Context(), resources.New(resources.Options{}), src, 0); err != nil || src.bytes > 4*minWindow {
		t.Errorf("read %d bytes, %v", src.bytes, err)
	}
}

func TestBytesPickledAsTextAreASource(t *testing.T) {
	want := sourcetest.Content(9*latin1Block + 7)
	var text strings.Builder
	for _, b := range want {
		text.WriteRune(rune(b))
	}
	sourcetest.Run(t, want, func(t *testing.T) source.Source {
		src, err := newLatin1(t.Context(), source.Bytes("a.pkl", []byte(text.String())))
		if err != nil {
			t.Fatal(err)
		}
		return src
	})
	for _, bad := range []string{"海", "\xc3", "\xa9", strings.Repeat("a", latin1Block) + "\xa9"} {
		if _, err := newLatin1(t.Context(), source.Bytes("a.pkl", []byte(bad))); !errors.Is(err, fault.ErrDamaged) {
			t.Errorf("%.9q: got %v", bad, err)
		}
	}
}
