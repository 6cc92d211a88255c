package mib

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync/atomic"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/frames"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// maxOpened is how many files of a set are opened at once. The Merlin can write
// a file for each frame, and of a longer set that looks regular only the ends are.
const maxOpened = 256

// A recording is the files that share a stem.
type recording struct {
	folder  *frames.Folder
	members []frames.Member
	// anchor is the file that the user meant most. Those unlike it are another recording's.
	anchor   string
	model    frameHeader
	hdr      hdr
	warnings []error
	// startLost says that a damaged or missing file comes before all those that open.
	startLost bool
	// unopened covers the files that are opened only when they are read.
	unopened source.Origin
}

func findRecording(ctx context.Context, in formats.Input, byHDR bool) (r *recording, err error) {
	r = &recording{}
	if r.folder, err = frames.FolderOf(ctx, in.Place); err != nil {
		return nil, err
	}
	stems := map[string]bool{}
	for _, name := range r.folder.Ending(".hdr") {
		stem, _ := frames.Split(name)
		stems[stem] = true
	}
	stem, _ := frames.Split(in.Base)
	if byHDR {
		if r.hdr, err = readHDR(ctx, in.File); err != nil {
			return nil, err
		}
		stems[stem] = true
	} else if stem = ownStem(in.Base, stems); stems[stem] {
		if err := r.readOptionalHDR(ctx, stem); err != nil {
			return nil, err
		}
	}
	if r.members, err = r.folder.Numbered(ctx, stem, ".mib", 1); err != nil {
		return nil, err
	}
	r.members = slices.DeleteFunc(r.members, func(m frames.Member) bool { return ownStem(m.Name, stems) != stem })
	switch {
	case byHDR && len(r.members) == 0:
		return nil, fault.Missingf("%s: it needs %q or numbered files like it beside it; copy the whole acquisition", in.Name(), stem+".mib")
	case byHDR:
		opens := slices.IndexFunc(r.members, func(m frames.Member) bool {
			_, err := r.openPart(ctx, m.Name)
			return !errors.Is(err, fault.ErrDamaged)
		})
		r.anchor, r.startLost = r.members[max(opens, 0)].Name, r.members[0].Number > 1
	default:
		r.anchor = in.Base
		if !slices.ContainsFunc(r.members, func(m frames.Member) bool { return m.Name == in.Base }) {
			r.members = []frames.Member{{Name: in.Base}}
		}
	}
	return r, nil
}

// ownStem returns the longest stem of a .mib file's name that has a .hdr, so
// that scan10.mib belongs to scan10.hdr and not to scan1.hdr. With none it drops all digits.
func ownStem(name string, stems map[string]bool) string {
	stem, _ := frames.Split(name)
	for shortest := len(frames.TrimNumber(stem)); len(stem) > shortest && !stems[stem]; {
		stem = stem[:len(stem)-1]
	}
	return stem
}

// readOptionalHDR takes facts from the .hdr of a .mib source, which does not need them.
func (r *recording) readOptionalHDR(ctx context.Context, stem string) error {
	file, err := r.folder.Companion(ctx, stem, ".hdr")
	if err == nil {
		r.hdr, err = readHDR(ctx, file)
	}
	if err == nil || fault.IsTransient(err) {
		return err
	}
	r.warnings = append(r.warnings, errors.New(err.Error()+"; attrs lack its facts")) // Not damage: the frames are whole.
	return nil
}

// A part is one file, and the number of its first frame.
type part struct {
	file source.Source
	frameHeader
}

func (r *recording) openPart(ctx context.Context, name string) (p part, err error) {
	if p.file, err = r.folder.Open(ctx, name); err == nil {
		p.frameHeader, err = readFrameHeader(ctx, p.file, 0)
	}
	return p, err
}

// frames lays the files out by the numbers of their frames.
func (r *recording) frames(ctx context.Context) (*frames.Set, error) {
	anchor, err := r.openPart(ctx, r.anchor)
	if err != nil {
		return nil, err
	}
	r.model = anchor.frameHeader
	depth, _ := r.hdr.count("Counter Depth") // An unknown depth is refused where it is needed.
	set, err := r.model.newSet(anchor.file, depth)
	if err != nil {
		return nil, err
	}
	stride := r.model.headerSize + set.FrameSize()
	parts := r.regularParts(ctx, stride)
	if parts == nil {
		if parts, err = r.openParts(ctx, anchor, stride); err != nil {
			return nil, err
		}
	}
	if set, err = r.model.newSet(parts[0].file, depth); err != nil {
		return nil, err
	}
	for _, warning := range r.warnings {
		set.Warn(warning)
	}
	first := parts[0].number
	if r.startLost {
		first = min(first, 1) // The Merlin counts from 1.
	}
	if first > 1 && r.members[0].Number > 1 {
		set.Warn(fmt.Errorf("%s: it starts with frame %d, and no file beside it holds the earlier ones", parts[0].file.Name(), first))
	}
	for _, p := range parts {
		if next := first + set.Count(); p.number > next {
			set.AddLost(p.number-next, fault.Damagedf("%s: frames %d to %d before it are in no whole file of the set; copy the whole acquisition", p.file.Name(), next, p.number-1))
		}
		set.AddAll(p.file, 0, r.model.headerSize, 0)
	}
	return set, nil
}

// openParts opens every file, and returns those of the anchor's recording in order.
func (r *recording) openParts(ctx context.Context, anchor part, stride int64) ([]part, error) {
	parts := make([]part, len(r.members))
	errs := workers.Each(ctx, len(parts), workers.Disk, func(i int) (err error) { // Opening mostly waits.
		parts[i], err = r.openPart(ctx, r.members[i].Name)
		return err
	})
	var like []part
	for i, p := range parts {
		switch {
		case errors.Is(errs[i], fault.ErrDamaged):
			r.warnings, r.startLost = append(r.warnings, errs[i]), r.startLost || like == nil
		case errs[i] != nil:
			return nil, errs[i]
		case p.layout == anchor.layout:
			like = append(like, p)
		default:
			r.warnings = append(r.warnings, fmt.Errorf("%s: its frames are unlike those of %q, so it is left out of the set", p.file.Name(), r.anchor))
		}
	}
	slices.SortStableFunc(like, func(a, b part) int { return cmp.Compare(a.number, b.number) })
	for i := 1; i < len(like); i++ {
		if before := like[i-1]; like[i].number < before.number+max(before.file.Size()/stride, 1) {
			r.warnings = append(r.warnings, fmt.Errorf("%s and %s both hold frame %d, so they are separate recordings and only %q is shown",
				before.file.Name(), like[i].file.Name(), like[i].number, r.anchor))
			r.startLost = false
			return []part{anchor}, nil
		}
	}
	return like, nil
}

// regularParts returns the files of a long set without opening them, or nil
// unless their names count up and the last starts where equal files would put it.
func (r *recording) regularParts(ctx context.Context, stride int64) []part {
	n := len(r.members)
	if n <= maxOpened {
		return nil
	}
	for i, m := range r.members {
		if m.Number != r.members[0].Number+int64(i) {
			return nil
		}
	}
	first, errFirst := r.openPart(ctx, r.members[0].Name)
	last, errLast := r.openPart(ctx, r.members[n-1].Name)
	if errFirst != nil || errLast != nil || first.layout != r.model.layout || last.layout != r.model.layout {
		return nil
	}
	each := first.file.Size() / stride
	if each == 0 || first.file.Size()%stride != 0 || last.number != first.number+int64(n-1)*each {
		return nil
	}
	parts, files := make([]part, n), make([]unopened, n)
	for i := 1; i < n-1; i++ {
		parts[i].file, parts[i].number = &files[i], first.number+int64(i)*each
		files[i].recording, files[i].name, files[i].number, files[i].size = r, r.members[i].Name, parts[i].number, each*stride
	}
	parts[0], parts[n-1] = first, last
	r.unopened = source.DeferredOrigin(r.survey)
	return parts
}

// survey returns the origin of all the files. One that has gone fails only its own reads.
func (r *recording) survey(ctx context.Context) (all source.Origin, err error) {
	origins := make([]source.Origin, len(r.members))
	errs := workers.Each(ctx, len(origins), workers.Disk, func(i int) error {
		file, err := r.folder.Open(ctx, r.members[i].Name)
		if err == nil {
			origins[i] = source.TraitsOf(file).Origin
		}
		return err
	})
	for i, origin := range origins {
		if fault.IsTransient(errs[i]) {
			return all, errs[i]
		}
		all = all.With(origin)
	}
	return all, nil
}

// unopened is a file of a regular set. Its first read checks that it holds the
// frames that its name promises.
type unopened struct {
	recording    *recording
	name         string
	number, size int64
	file         atomic.Pointer[source.Source]
}

func (u *unopened) Name() string { return u.name }
func (u *unopened) Size() int64  { return u.size }
func (u *unopened) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	return source.ReadLent(ctx, u, p, off)
}

func (u *unopened) Lend(ctx context.Context, loan *source.Loan, off, n int64) error {
	if u.file.Load() == nil {
		p, err := u.recording.openPart(ctx, u.name)
		if errors.Is(err, fs.ErrNotExist) {
			return fault.Transientf("%s: this file of the set has gone since it was mounted", u.name)
		} else if err != nil {
			return err
		}
		if p.number != u.number || p.layout != u.recording.model.layout {
			return source.Damagedf(p.file, 0, "it should start with frame %d of the set, but starts with frame %d or with one of another layout", u.number, p.number)
		}
		file := p.file
		u.file.CompareAndSwap(nil, &file)
	}
	return loan.Borrow(ctx, *u.file.Load(), off, n)
}
