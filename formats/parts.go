package formats

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/storage/stream"
)

// Volumes describes a format's own way to split an archive, in which the parts have headers or offsets of their own.
type Volumes struct {
	// Named reports whether a name is that of a volume, and whether that is the first.
	Named func(base string) (is, first bool)
	// Find returns all volumes of the archive that a file so named belongs to, or none if it is whole.
	Find func(ctx context.Context, in Input) ([]source.Place, error)
}

// OpenPart opens the part of the archive in that has the name base. It names one that is missing.
func OpenPart(ctx context.Context, in Input, base string) (source.Place, error) {
	if base == in.Base {
		return in.Place, nil
	}
	file, err := in.Dir.Open(ctx, base)
	if errors.Is(err, fs.ErrNotExist) {
		return source.Place{}, missingPart(in, base)
	} else if err == nil {
		err = source.Settle(ctx, file)
	}
	return source.Place{File: file, Dir: in.Dir, Base: base}, err
}

func missingPart(in Input, base string) error {
	return fault.Missingf("%s: the archive is split, and its part %s is missing; put all parts in one folder", in.Name(), base)
}

// JoinParts returns the files of parts end to end.
func JoinParts(parts []source.Place) *source.Parts {
	files := make([]source.Source, len(parts))
	for i, part := range parts {
		files[i] = part.File
	}
	return source.JoinParts(files)
}

// Wholes returns places with each split archive once, where its first part was named.
func (e *Env) Wholes(ctx context.Context, places []source.Place) ([]source.Place, error) {
	type key struct{ dir, base string }
	archiveOf := map[key]int{} // from 1
	for i, place := range places {
		if place.File == nil || archiveOf[key{place.Dir.Name(), place.Base}] != 0 {
			continue
		}
		parts, _, err := e.findParts(ctx, Input{Place: place})
		for _, f := range e.Formats {
			if is, _ := f.Volumes.named(place.Base); is && parts == nil && err == nil {
				parts, err = f.Volumes.Find(ctx, Input{Place: place})
			}
		}
		if err != nil {
			return nil, err
		}
		for _, part := range parts {
			archiveOf[key{place.Dir.Name(), part.Base}] = i + 1
		}
	}
	if len(archiveOf) == 0 {
		return places, nil
	}
	taken := map[int]bool{}
	return slices.DeleteFunc(slices.Clone(places), func(place source.Place) bool {
		archive := archiveOf[key{place.Dir.Name(), place.Base}]
		again := taken[archive]
		taken[archive] = archive != 0
		return again
	}), nil
}

func (v *Volumes) named(base string) (is, first bool) {
	if v == nil {
		return false, false
	}
	return v.Named(base)
}

// NamedAsPart reports whether a name is that of a part of a split archive, and whether that may be the first.
func (e *Env) NamedAsPart(base string) (is, first bool) {
	for _, f := range e.Formats {
		if is, first := f.Volumes.named(base); is {
			return true, first
		}
	}
	name, ok := e.parsePart(base)
	return ok, ok && slices.Contains(name.firsts(), name.counter)
}

// A partName is that of a file which split, or 7-Zip, cut from an archive: "x.tar.gz" ".part" "00".
type partName struct {
	whole, prefix, counter string
	// hex is set where 09 is followed by 0a, as split -x counts.
	hex bool
}

// A dash and a number alone are how shards are named.
var partPattern = regexp.MustCompile(`^(.+?)(?:([._-]part[._-]?|[._])([0-9]+)|([._-]part[._-]?|[._-])([a-z]{2,6}))$`)

func (e *Env) parsePart(base string) (partName, bool) {
	match := partPattern.FindStringSubmatch(base)
	if _, _, compressed := stream.ByExtension(base); match == nil || compressed {
		return partName{}, false
	}
	_, stem, _ := stream.ByExtension(match[1])
	name := partName{whole: match[1], prefix: match[1] + match[2] + match[4], counter: match[3] + match[5]}
	// Of letters only the early ones are told from an extension, such as that of x.tar.md5 or x.tar.sig.
	early := name.isNumber() || strings.Trim(name.counter[:len(name.counter)-1], "a") == ""
	return name, early && slices.ContainsFunc(e.Formats, func(f *Format) bool { return f.Split && f.Claims(stem) })
}

func (n partName) isNumber() bool { return n.counter[0] <= '9' }

// alphabet returns the lowest and the highest digit of the counter.
func (n partName) alphabet() (low, high byte) {
	if n.hex {
		return '0', 'f'
	} else if n.isNumber() {
		return '0', '9'
	}
	return 'a', 'z'
}

// firsts returns the counters that the first part may have.
func (n partName) firsts() []string {
	low, _ := n.alphabet()
	zero := strings.Repeat(string(low), len(n.counter))
	if n.isNumber() {
		return []string{zero, n.after(zero)[0]}
	}
	return []string{zero}
}

// after returns the counters that may follow one. GNU split goes on from 89 to 9000, and from yz to zaaa.
func (n partName) after(counter string) []string {
	low, high := n.alphabet()
	digits := []byte(counter)
	for i, digit := range slices.Backward(digits) {
		if digit == high {
			digits[i] = low
			continue
		} else if digit == '9' {
			digits[i] = 'a' - 1
		}
		if digits[i]++; digits[i] == high && i < len(digits)-1 {
			return []string{string(digits), string(append(digits, low, low))}
		}
		return []string{string(digits)}
	}
	return []string{string(low+1) + string(digits)}
}

// findParts returns the parts whose bytes, joined, are the archive that in is a part of, and the
// name that one more would have. It returns none for a file that is whole.
func (e *Env) findParts(ctx context.Context, in Input) (parts []source.Place, next string, err error) {
	name, ok := e.parsePart(in.Base)
	if !ok {
		return nil, "", nil
	}
	counters := name.firsts()
	if !slices.Contains(counters, name.counter) && e.standsAlone(ctx, in.Place) {
		return nil, "", nil
	}
	for i := 0; i < len(counters); {
		part, err := OpenPart(ctx, in, name.prefix+counters[i])
		if errors.Is(err, fs.ErrNotExist) {
			i++
			continue
		} else if err != nil {
			return nil, "", err
		}
		if zeros, nine := strings.CutSuffix(counters[i], "9"); nine && strings.Trim(zeros, "0") == "" {
			if name.hex, err = hasHexPart(ctx, in.Dir, name.prefix+zeros); err != nil {
				return nil, "", err
			}
		}
		parts, counters, i = append(parts, part), name.after(counters[i]), 0
	}
	next = name.prefix + counters[0]
	if len(parts) > 1 && !slices.ContainsFunc(parts, func(part source.Place) bool { return !e.standsAlone(ctx, part) }) {
		return nil, "", nil // They are numbered archives.
	}
	if len(parts) == 0 {
		return nil, "", missingPart(in, name.prefix+counters[len(counters)-1])
	}
	later, err := name.later(ctx, in.Dir, counters[0])
	if !slices.ContainsFunc(parts, func(part source.Place) bool { return part.Base == in.Base }) {
		later = in.Place
	}
	if later.File != nil && (!e.standsAlone(ctx, parts[0]) || !e.standsAlone(ctx, later)) {
		err = missingPart(in, next)
	}
	return parts, next, err
}

// hasHexPart reports whether dir has prefix with one of the digits a to f added.
func hasHexPart(ctx context.Context, dir source.Dir, prefix string) (bool, error) {
	for _, digit := range "abcdef" {
		if _, err := dir.Open(ctx, prefix+string(digit)); err == nil || fault.IsTransient(err) {
			return err == nil, err
		}
	}
	return false, nil
}

// later returns a part that comes after the missing one, if there is any. A directory
// that cannot be listed, as on a web server, is asked for the next two.
func (n partName) later(ctx context.Context, dir source.Dir, missing string) (source.Place, error) {
	const maxGap = 26 // so that x.tar.md is not taken for a part
	entries, err := dir.List(ctx)
	if fault.IsTransient(err) {
		return source.Place{}, err
	}
	listed := err == nil
	for i, counter := 0, missing; i < 2 || listed && (i < maxGap || n.isNumber() && i < 1000); i++ {
		counter = n.after(counter)[0]
		base := n.prefix + counter
		if _, found := slices.BinarySearchFunc(entries, source.Entry{Name: base}, source.ByName); listed && !found {
			continue
		}
		if file, err := dir.Open(ctx, base); !errors.Is(err, fs.ErrNotExist) {
			return source.Place{File: file, Dir: dir, Base: base}, err
		}
	}
	return source.Place{}, nil
}

// standsAlone reports whether a part begins as an archive or a compressed stream does. A
// format that Scans has such a header before each member, so it must also end in zeros.
func (e *Env) standsAlone(ctx context.Context, part source.Place) bool {
	head, _ := readHead(ctx, part.File)
	for _, f := range e.Formats {
		if f.Split && f.sniff(ctx, Input{Place: part}, head) == Sure {
			marker := make([]byte, 1024)
			tail, _ := source.Read(ctx, part.File, part.File.Size()-int64(len(marker)), int64(len(marker)))
			return !f.Scans || bytes.Equal(tail, marker)
		}
	}
	codec, compressed := stream.Detect(head)
	return compressed && codec != stream.Zlib
}

// openParts opens the archive that in is a part of, or else in itself.
func (e *Env) openParts(ctx context.Context, in Input, want *Format) (ds Dataset, err error) {
	parts, next, err := e.findParts(ctx, in)
	if err != nil {
		return nil, err
	} else if parts == nil {
		return e.openFile(ctx, in, want)
	}
	name, _ := e.parsePart(in.Base)
	open := func(parts []source.Place) (damaged bool) {
		whole := Input{Place: source.Place{File: JoinParts(parts), Dir: in.Dir, Base: name.whole}, NextPart: next}
		err = source.Undisturbed(whole.Place, func() error {
			ds, err = e.openFile(ctx, whole, want)
			return err
		})
		if err != nil {
			return false
		}
		ds.Describe().StoredSize = func(context.Context) (int64, error) { return whole.File.Size(), nil }
		archive, ok := ds.(*Archive)
		return ok && archive.Members.Damaged()
	}
	damaged, hint := open(parts), fmt.Sprintf("its part %s may be missing", next)
	if short, sure := shortPart(parts); short >= 0 {
		hint = fmt.Sprintf("its part %s is shorter than others, so it seems cut short; fetch or copy it again", parts[short].Base)
		// A tar has no checksum of content, so the bytes after the gap would pass for those that are lost.
		unchecked := strings.HasSuffix(strings.ToLower(name.whole), ".tar")
		if errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%w; or %s", err, hint)
		} else if damaged || err == nil && sure && unchecked {
			open(parts[:short+1])
			damaged = true
		}
	}
	switch zero := name.prefix + name.firsts()[0]; {
	case errors.Is(err, fault.ErrUnsupported) && parts[0].Base != zero:
		return nil, fmt.Errorf("%w; or its first part, %s, is missing", err, zero)
	case errors.Is(err, fault.ErrDamaged):
		return nil, fmt.Errorf("%w; %s", err, hint)
	case err != nil:
		return nil, err
	case damaged:
		header := ds.Describe()
		header.Warnings = append(header.Warnings, fault.Damagedf("%s: %s", parts[0].File.Name(), hint))
	}
	return ds, nil
}

// shortPart returns the first part before the last that is shorter than the longest, or -1.
// It is sure to be cut if it is the only one, and several have that length, as split -b gives them.
func shortPart(parts []source.Place) (short int, sure bool) {
	var longest int64
	for _, part := range parts {
		longest = max(longest, part.File.Size())
	}
	// split -n leaves a remainder of less than a byte a part.
	isShort := func(part source.Place) bool { return part.File.Size()+int64(len(parts)) <= longest }
	early := parts[:len(parts)-1]
	short = slices.IndexFunc(early, isShort)
	return short, !slices.ContainsFunc(early[short+1:], isShort) && len(slices.DeleteFunc(slices.Clone(parts), isShort)) > 1
}
