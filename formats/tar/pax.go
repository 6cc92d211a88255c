package tar

import (
	"bytes"
	"strconv"

	"github.com/arrayfs/arrayfs/internal/storage/members"
)

// overrides is what extended headers say about the next member. A pax header is
// a run of records, "LENGTH KEY=VALUE\n", whose decimal length counts itself.
type overrides struct {
	path, linkPath, longName, longLink []byte
	size, modTime                      int64
	hasSize, hasTime                   bool

	// GNU tar's sparse formats 0.0, 0.1 and 1.0.
	sparseName  []byte
	sparseMap   []int64 // each extent's offset and length
	realSize    int64
	hasRealSize bool
	mapInData   bool
}

// reset starts from the global header, and keeps its memory for the next member.
func (o *overrides) reset(global *overrides) {
	*o = overrides{
		path: append(o.path[:0], global.path...), linkPath: append(o.linkPath[:0], global.linkPath...),
		longName: o.longName[:0], longLink: o.longLink[:0], sparseName: o.sparseName[:0], sparseMap: o.sparseMap[:0],
		size: global.size, hasSize: global.hasSize, modTime: global.modTime, hasTime: global.hasTime,
	}
}

func (o *overrides) isSparse() bool { return o.mapInData || o.hasRealSize || len(o.sparseMap) > 0 }

// parse applies the records of a pax header, and reports whether all are sound.
func (o *overrides) parse(data []byte) bool {
	for len(data) > 0 && data[0] != 0 {
		digits, _, _ := bytes.Cut(data, []byte(" "))
		length, ok := parseDecimal(digits)
		if !ok || length <= int64(len(digits))+1 || length > int64(len(data)) || data[length-1] != '\n' {
			return false
		}
		key, val, ok := bytes.Cut(data[len(digits)+1:length-1], []byte("="))
		if !ok || !o.set(key, val) {
			return false
		}
		data = data[length:]
	}
	return true
}

func (o *overrides) set(key, val []byte) (ok bool) {
	switch string(key) {
	case "path":
		o.path = append(o.path[:0], untilNUL(val)...)
	case "linkpath":
		o.linkPath = append(o.linkPath[:0], untilNUL(val)...)
	case "mtime":
		o.modTime, o.hasTime = parseTime(val)
	case "size":
		o.size, o.hasSize = parseDecimal(val)
		return o.hasSize || len(val) == 0
	case "GNU.sparse.name":
		o.sparseName = append(o.sparseName[:0], untilNUL(val)...)
	case "GNU.sparse.size", "GNU.sparse.realsize":
		o.realSize, o.hasRealSize = parseDecimal(val)
		return o.hasRealSize
	case "GNU.sparse.major":
		o.mapInData = string(val) == "1"
		return o.mapInData || string(val) == "0"
	case "GNU.sparse.offset", "GNU.sparse.numbytes", "GNU.sparse.map":
		return len(val) == 0 || o.extendMap(val)
	}
	return true
}

func (o *overrides) extendMap(numbers []byte) bool {
	for digits := range bytes.SplitSeq(numbers, []byte(",")) {
		n, ok := parseDecimal(digits)
		if !ok || len(o.sparseMap) == 2*maxExtents {
			return false
		}
		o.sparseMap = append(o.sparseMap, n)
	}
	return true
}

func parseDecimal(digits []byte) (int64, bool) {
	n, err := strconv.ParseUint(string(digits), 10, 63)
	return int64(n), err == nil
}

// parseTime reads seconds with a sign and a fraction, as nanoseconds.
func parseTime(text []byte) (int64, bool) {
	text, negative := bytes.CutPrefix(text, []byte("-"))
	whole, fraction, _ := bytes.Cut(text, []byte("."))
	seconds, ok := parseDecimal(whole)
	digits := []byte("000000000")
	copy(digits, fraction)
	nanos, _ := parseDecimal(digits)
	if negative {
		seconds, nanos = -seconds, -nanos
	}
	return members.Nanoseconds(seconds, nanos), ok
}
