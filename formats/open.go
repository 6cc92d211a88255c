package formats

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/storage/stream"
)

const (
	// maxStreams bounds how many compressed streams may lie one inside the other.
	maxStreams = 4
	// maxNesting bounds archives inside archives, since one can be made to hold itself.
	maxNesting = 32
)

// Open recognises the input and describes it. It looks through compression, and
// into a zip file for a dataset of several files. The error is ErrUnknown if
// nothing says that the input is a dataset. A name, if given, is the format to open it as.
func (e *Env) Open(ctx context.Context, in Input, name string) (ds Dataset, err error) {
	var want *Format
	if name != "" {
		if want = e.format(name); want == nil {
			return nil, fault.Usagef("there is no format %q; the formats are %s", name, e.formatNames())
		}
	}
	err = source.Undisturbed(in.Place, func() error {
		return fault.Guard(func() (err error) {
			if in.File == nil {
				ds, err = e.openDir(ctx, in, want)
			} else {
				ds, err = e.openParts(ctx, in, want)
			}
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	return ds, nil
}

// OpenAll is Open for many inputs, on all cores. An input that is ErrUnknown
// gives a nil dataset, and that error unless there is a graver one.
func (e *Env) OpenAll(ctx context.Context, ins []Input, name string) ([]Dataset, error) {
	datasets, errs := make([]Dataset, len(ins)), make([]error, len(ins))
	err := e.eachInput(ctx, len(ins), func(i int) Input { return ins[i] }, func(i int) error {
		if datasets[i], errs[i] = e.Open(ctx, ins[i], name); errors.Is(errs[i], ErrUnknown) {
			return nil
		}
		return errs[i]
	})
	if err != nil {
		return nil, err
	}
	if i := slices.Index(datasets, nil); i >= 0 {
		return datasets, errs[i]
	}
	return datasets, nil
}

// eachInput calls open for n inputs, as many at once as suits where they lie.
func (e *Env) eachInput(ctx context.Context, n int, input func(i int) Input, open func(i int) error) error {
	// Until a format announces its work on an input, all of it counts as to do.
	for i := range n {
		e.Meter.Expect(input(i).storedSize())
	}
	return workers.UntilError(ctx, n, workers.For(n > 0 && source.TraitsOf(input(0).File).Remote), func(i int) error {
		e.Meter.Expect(-input(i).storedSize())
		return open(i)
	})
}

// storedSize is the input's size where that costs nothing to learn, and else 0.
func (in Input) storedSize() int64 {
	if in.File == nil || source.TraitsOf(in.File).Decoded != "" {
		return 0
	}
	return in.File.Size()
}

func (e *Env) format(name string) *Format {
	if i := slices.IndexFunc(e.Formats, func(f *Format) bool { return f.Name == name }); i >= 0 {
		return e.Formats[i]
	}
	return nil
}

func (e *Env) formatNames() string {
	names := make([]string, len(e.Formats))
	for i, f := range e.Formats {
		names[i] = f.Name
	}
	slices.Sort(names)
	return strings.Join(names, ", ")
}

func (e *Env) openWith(ctx context.Context, f *Format, in Input) (Dataset, error) {
	if in.File == nil {
		in.Dir = source.Snapshot(in.Dir)
	} else if !f.Scans {
		if err := source.Settle(ctx, in.File); err != nil {
			return nil, err
		}
	}
	opened := &companions{origin: source.TraitsOf(in.File).Origin}
	in.Dir = companionDir{in.Dir, opened}
	ds, err := f.Open(ctx, e, in)
	if err != nil {
		return nil, err
	}
	header := ds.Describe()
	header.Format, header.Origin = cmp.Or(header.Format, f.Name), opened.include(header.Origin)
	if e.CheckFirst && source.TraitsOf(in.File).Decoded != "" {
		err = checkToEnd(ctx, in.File, header)
	}
	return ds, err
}

// checkToEnd reads the last byte of a stream. That checks its checksum, and if that fails, so do
// later reads of the bytes it covers. The damage becomes a warning, unless there is one of damage already.
func checkToEnd(ctx context.Context, content source.Source, header *Header) error {
	if err := source.Settle(ctx, content); err != nil {
		return err
	}
	size := content.Size()
	_, err := source.Read(ctx, content, max(size-1, 0), min(size, 1))
	isDamage := func(err error) bool { return errors.Is(err, fault.ErrDamaged) }
	if !isDamage(err) {
		return err
	}
	if !slices.ContainsFunc(header.Warnings, isDamage) {
		header.Warnings = append(header.Warnings, err)
	}
	return nil
}

func (e *Env) openDir(ctx context.Context, in Input, want *Format) (Dataset, error) {
	switch {
	case want == nil:
		if want = e.sniffDir(ctx, in); want == nil {
			return nil, unknownf("%s: this directory is no dataset that arrayfs knows", in.Name())
		}
	case want.SniffDir == nil:
		return nil, fault.Usagef("%s is a directory, and the format %s is one of files", in.Name(), want.Name)
	}
	return e.openWith(ctx, want, in)
}

// A recipe says how to open a file: the streams to look through, then the format.
type recipe struct {
	codecs []stream.Codec
	format *Format
	inner  Input
}

// note encodes a recipe for the catalog of portable indexes.
func (r recipe) note() []byte {
	note := append([]byte(r.format.Name), 0)
	for _, codec := range r.codecs {
		note = append(note, byte(codec))
	}
	return note
}

// recall returns the recipe of a file that has a portable index, and reads nothing of it.
func (e *Env) recall(ctx context.Context, in Input, want *Format) (r recipe, known bool, err error) {
	note, err := e.Indexes.Recall(ctx, in.File, in.Base)
	name, codecs, _ := strings.Cut(string(note), "\x00")
	r = recipe{format: e.format(name), inner: in}
	if r.format == nil || want != nil && want != r.format || len(codecs) > maxStreams {
		return r, false, err
	}
	for _, codec := range []byte(codecs) {
		if r, err = e.through(r, stream.Codec(codec)); err != nil {
			return r, false, err
		}
	}
	return r, true, nil
}

// through steps into a compressed stream.
func (e *Env) through(r recipe, codec stream.Codec) (recipe, error) {
	content, err := e.Streams.Open(r.inner.File, codec, -1)
	r.codecs, r.inner.File = append(slices.Clip(r.codecs), codec), content
	if _, stem, ok := stream.ByExtension(r.inner.Base); ok {
		r.inner.Base = stem
	}
	return r, err
}

func (e *Env) openFile(ctx context.Context, in Input, want *Format) (Dataset, error) {
	if source.TraitsOf(in.File).Nesting > maxNesting {
		return nil, source.Unsupportedf(in.File, "it is nested past the limit of %d archives; copy it out first", maxNesting)
	}
	r, known, err := e.recall(ctx, in, want)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(e.Formats, func(f *Format) bool { return f.Footer && f.Claims(in.Base) }) {
		source.PrefetchEnds(in.File, !known)
	}
	if known {
		return e.openWith(ctx, r.format, r.inner)
	}
	if r, err = e.recognise(ctx, recipe{inner: in}, want); err != nil {
		return nil, err
	}
	ds, err := e.openWith(ctx, r.format, r.inner)
	if archive, ok := ds.(*Archive); ok && archive.Bundle && want != r.format {
		ds, err = e.openBundle(ctx, archive, r.inner.Base, want)
	}
	switch ds.(type) {
	case *Archive, *Records:
		e.Indexes.Remember(in.File, r.note())
	}
	return ds, err
}

// openBundle returns the dataset that a zip file holds, at its root or in its
// only folder, or else the archive itself.
func (e *Env) openBundle(ctx context.Context, archive *Archive, base string, want *Format) (Dataset, error) {
	root, err := archive.Dir(ctx)
	if err != nil {
		return nil, err
	}
	in := Input{Place: source.Place{Dir: root, Base: base}, Zipped: true}
	f := e.sniffBundle(ctx, in, want)
	if folder, ok := archive.onlyFolder(ctx); f == nil && ok {
		inner := Input{Place: source.Place{Dir: folder, Base: base}, Zipped: true}
		if f = e.sniffBundle(ctx, inner, want); f != nil {
			in = inner
		}
	}
	if want != nil {
		f = want
	}
	if f == nil {
		return archive, nil
	}
	ds, err := e.openBundleWith(ctx, f, archive, in)
	switch {
	case err != nil && want == nil && archive.Members.Damaged():
		archive.Warnings = append(archive.Warnings, err)
		return archive, nil
	case err != nil:
		return nil, err
	}
	header := ds.Describe()
	header.Origin = header.Origin.With(archive.Origin)
	return ds, nil
}

func (e *Env) openBundleWith(ctx context.Context, f *Format, archive *Archive, in Input) (ds Dataset, err error) {
	if f.Flat {
		if archive, err = archive.Flat(ctx); err != nil {
			return nil, err
		}
		if in.Dir, err = archive.Dir(ctx); err != nil {
			return nil, err
		}
	}
	if ds, err = e.openWith(ctx, f, in); err != nil {
		return nil, err
	}
	header := ds.Describe()
	header.Warnings = slices.Concat(archive.Warnings, header.Warnings)
	return ds, nil
}

func (e *Env) sniffBundle(ctx context.Context, in Input, want *Format) *Format {
	if want == nil {
		return e.sniffDir(ctx, in)
	}
	if want.SniffDir(ctx, in) == No {
		return nil
	}
	return want
}
