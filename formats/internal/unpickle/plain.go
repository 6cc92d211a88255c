package unpickle

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
)

// These constructors stand for classes that only hold data. Each makes what the
// object's str or isoformat would give.

// counter takes a dict.
func counter(_ context.Context, m *machine, args *arguments) object {
	if len(args.items) == 0 {
		return m.container(dict, nil)
	}
	return m.container(dict, pairsOf(m, args, args.at(0)))
}

// pairsOf returns the keys and values of a dict, and charges for a copy.
func pairsOf(m *machine, args *arguments, o object) []object {
	c, ok := o.(*container)
	if !ok || c.kind != dict {
		args.fail(misfit(o))
		return nil
	}
	m.budget.spend(int64(len(c.items)), slotCost)
	return c.items
}

func isNamespace(class global) bool {
	return class == "argparse.Namespace" || class == "types.SimpleNamespace"
}

// namespace makes a dict, which BUILD fills with the attributes.
func namespace(_ context.Context, m *machine, _ *arguments) object {
	c := m.container(dict, nil)
	c.isNamespace = true
	return c
}

// reconstructor is how protocols 0 and 1 make an object. The class that it
// would make is the better name to refuse.
func reconstructor(ctx context.Context, m *machine, args *arguments) object {
	class := argument[global](args, 0)
	if isNamespace(class) {
		return namespace(ctx, m, args)
	}
	return class
}

// device takes a type and perhaps an index.
func device(_ context.Context, _ *machine, args *arguments) object {
	name := argument[value.Text](args, 0)
	if args.at(1) == nil {
		return name
	}
	return value.Text(fmt.Sprintf("%s:%d", name, args.count(1)))
}

// pathConstructor returns that of a class of pathlib, or nil.
func pathConstructor(class global) constructor {
	switch class {
	case "pathlib.PosixPath", "pathlib.PurePosixPath":
		return func(ctx context.Context, m *machine, args *arguments) object { return joinPath(ctx, m, args, "/") }
	case "pathlib.WindowsPath", "pathlib.PureWindowsPath":
		return func(ctx context.Context, m *machine, args *arguments) object { return joinPath(ctx, m, args, `\`) }
	}
	return nil
}

// joinPath takes a path's parts or, since Python 3.13, the pieces that it was
// made from. One that has a root drops those before it.
func joinPath(ctx context.Context, m *machine, args *arguments, separator string) object {
	var drive, root string
	var names []string
	for _, item := range args.items {
		text, err := textOf(ctx, item)
		if args.fail(err); err != nil || !m.budget.spend(int64(len(text))+1, slotCost) {
			return nil
		}
		piece := strings.ReplaceAll(string(text), separator, "/")
		if separator != "/" && len(piece) > 1 && piece[1] == ':' {
			if !strings.EqualFold(piece[:2], drive) {
				root, names = "", nil
			}
			drive, piece = piece[:2], piece[2:]
		}
		if path.IsAbs(piece) {
			root, names = separator, nil
			if strings.HasPrefix(piece, "//") && !strings.HasPrefix(piece, "///") {
				drive, root = "", separator+separator
			}
		}
		names = append(names, slices.DeleteFunc(strings.Split(piece, "/"), func(name string) bool { return name == "" || name == "." })...)
	}
	return value.String(cmp.Or(drive+root+strings.Join(names, separator), "."))
}

// The state of a date and of a time is big-endian, and a datetime has both:
//
//	date   year in 2 bytes, month, day
//	time   hour, minute, second, microsecond in 3 bytes
//
// The top bit of a datetime's month, or of a time's hour, is its fold.
const dateSize, timeSize, foldBit = 4, 6, 0x80

func stateOf(args *arguments, size int) []byte {
	state := argument[value.Text](args, 0)
	if len(state) != size {
		args.fail(errMisfit)
		return make([]byte, size)
	}
	return []byte(state)
}

func dateText(b []byte) string {
	return fmt.Sprintf("%04d-%02d-%02d", binary.BigEndian.Uint16(b), b[2]&^foldBit, b[3])
}

func clockText(hour, minute, second, microsecond int64) string {
	text := fmt.Sprintf("%02d:%02d:%02d", hour, minute, second)
	if microsecond != 0 {
		text += fmt.Sprintf(".%06d", microsecond)
	}
	return text
}

// timeText adds the offset of the zone that may follow the state.
func timeText(b []byte, args *arguments) string {
	text := clockText(int64(b[0]&^foldBit), int64(b[1]), int64(b[2]), int64(binary.BigEndian.Uint32(b[2:])&0xffffff))
	if args.at(1) != nil {
		text += string(argument[zone](args, 1).Text)
	}
	return text
}

func date(_ context.Context, _ *machine, args *arguments) object {
	return value.Text(dateText(stateOf(args, dateSize)))
}

func timeOfDay(_ context.Context, _ *machine, args *arguments) object {
	return value.Text(timeText(stateOf(args, timeSize), args))
}

func dateTime(_ context.Context, _ *machine, args *arguments) object {
	state := stateOf(args, dateSize+timeSize)
	return value.Text(dateText(state) + "T" + timeText(state[dateSize:], args))
}

// A duration shows as its seconds.
type duration struct {
	value.Raw
	negative              bool
	seconds, microseconds int64
}

const secondsPerDay = 86400

// timeDelta takes days, which alone have a sign, seconds and microseconds.
func timeDelta(_ context.Context, _ *machine, args *arguments) object {
	const maxDays = 999_999_999
	days, seconds, microseconds := int64(argument[value.Int](args, 0)), args.count(1), args.count(2)
	if days < -maxDays || days > maxDays || microseconds >= 1e6 {
		args.fail(errMisfit)
	}
	d := duration{seconds: days*secondsPerDay + seconds, microseconds: microseconds}
	if d.negative = d.seconds < 0; d.negative {
		d.seconds, d.microseconds = -d.seconds-min(microseconds, 1), (1e6-microseconds)%1e6
		d.Raw = "-"
	}
	fraction := strings.TrimRight(fmt.Sprintf("%06d", d.microseconds), "0")
	d.Raw += value.Raw(fmt.Sprintf("%d.%s", d.seconds, cmp.Or(fraction, "0")))
	return d
}

// A zone shows as its offset from UTC, such as +05:30.
type zone struct{ value.Text }

// timeZone takes an offset, and perhaps a name.
func timeZone(_ context.Context, _ *machine, args *arguments) object {
	d, sign := argument[duration](args, 0), "+"
	if d.seconds >= secondsPerDay {
		args.fail(fault.Unsupportedf("a time zone lies more than a day from UTC"))
	}
	if d.negative {
		sign = "-"
	}
	return zone{value.Text(sign + strings.TrimSuffix(clockText(d.seconds/3600, d.seconds/60%60, d.seconds%60, d.microseconds), ":00"))}
}
