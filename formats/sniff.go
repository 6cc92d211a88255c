package formats

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/storage/stream"
)

// ErrUnknown marks an input that neither its content nor its name shows to be
// a dataset. It is also fault.ErrUnsupported.
var ErrUnknown = fault.Unsupportedf("unknown format")

type unknownError struct{ error }

func (unknownError) Unwrap() error { return ErrUnknown }

func unknownf(format string, args ...any) error { return unknownError{fmt.Errorf(format, args...)} }

// Claims reports whether a name has one of the format's extensions, in any
// letter case. A shard's number may follow, as in "a.tfrecord-00001-of-00008".
func (f *Format) Claims(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc(f.Extensions, func(ext string) bool {
		at := strings.LastIndex(name, ext)
		if at < 0 {
			return false
		}
		rest := name[at+len(ext):]
		return rest == "" || rest[0] == '-' && strings.Trim(rest, "-0123456789of") == ""
	})
}

// ClaimsStream is Claims for a name that may also end as a compressed stream's does.
func (f *Format) ClaimsStream(name string) bool {
	_, stem, _ := stream.ByExtension(name)
	return f.Claims(name) || f.Claims(stem)
}

// best returns the format that fits best. Among equals, one that claims the name wins.
func (e *Env) best(name string, judge func(*Format) Match) (best *Format, most Match) {
	for _, claimed := range []bool{true, false} {
		for _, f := range e.Formats {
			if f.Claims(name) != claimed {
				continue
			}
			if match := judge(f); match > most && (claimed || match > IfNamed) {
				best, most = f, match
			}
			if most == Sure {
				return best, most
			}
		}
	}
	return best, most
}

func (e *Env) sniffDir(ctx context.Context, in Input) *Format {
	f, _ := e.best(in.Base, func(f *Format) Match {
		if f.SniffDir == nil {
			return No
		}
		return f.SniffDir(ctx, in)
	})
	return f
}

func (f *Format) sniff(ctx context.Context, in Input, head []byte) Match {
	if f == nil || f.Sniff == nil {
		return No
	}
	return f.Sniff(ctx, in, head)
}

// sniffFile judges a file by all formats, or by the wanted one, which a zip file may hold.
func (e *Env) sniffFile(ctx context.Context, in Input, head []byte, want *Format) (*Format, Match) {
	if want == nil {
		return e.best(in.Base, func(f *Format) Match { return f.sniff(ctx, in, head) })
	}
	match := want.sniff(ctx, in, head)
	for _, f := range e.Formats {
		if !f.Bundles || match == Sure || want.SniffDir == nil {
			continue
		}
		if bundleMatch := f.sniff(ctx, in, head); bundleMatch > match {
			return f, bundleMatch
		}
	}
	return want, match
}

// recognise completes a recipe. A format that is sure goes before a stream's
// magic, since a plain TFRecord file can begin as gzip does.
func (e *Env) recognise(ctx context.Context, r recipe, want *Format) (recipe, error) {
	in := r.inner
	head, damage := readHead(ctx, in.File)
	if len(head) == 0 && damage != nil {
		return r, damage
	}
	var match Match
	if r.format, match = e.sniffFile(ctx, in, head, want); match == Sure {
		return r, nil
	}
	if codec, ok := stream.Detect(head); ok && (want == nil || want.Sniff != nil || want.SniffDir != nil || isNamedStream(in.Base)) {
		inner, err := e.recogniseInside(ctx, r, codec, want)
		// Two bytes are all of zlib's magic, and a format with none may begin so.
		if err == nil || match == No || match == IfNamed && codec != stream.Zlib {
			return inner, err
		}
	}
	what := impostor(head)
	switch {
	case match == Likely || what == "" && match == IfNamed:
		return r, nil
	case damage != nil:
		return r, damage
	case want != nil && want.Sniff == nil && want.SniffDir != nil:
		return r, fault.Unsupportedf("%s: the format %s is a directory or a zip file, and this is neither", in.Name(), want.Name)
	case want != nil && (what == "" || want.Sniff == nil):
		return r, nil
	}
	return r, e.refuse(in, cmp.Or(what, foreign(head)), want)
}

func isNamedStream(name string) bool {
	_, _, ok := stream.ByExtension(name)
	return ok
}

func (e *Env) recogniseInside(ctx context.Context, r recipe, codec stream.Codec, want *Format) (recipe, error) {
	if len(r.codecs) == maxStreams {
		return r, source.Unsupportedf(r.inner.File, "it is compressed more than %d times over; decompress it first", maxStreams)
	}
	r, err := e.through(r, codec)
	if err != nil {
		return r, err
	}
	return e.recognise(ctx, r, want)
}

// readHead returns the start of src, and the error that ended it early, if any.
func readHead(ctx context.Context, src source.Source) ([]byte, error) {
	head := make([]byte, HeadSize)
	n, err := src.ReadAt(ctx, head, 0)
	switch {
	case errors.Is(err, io.EOF):
		err = nil
	case err != nil && !errors.Is(err, fault.ErrDamaged):
		n = 0
	}
	return head[:n:n], err
}

// impostor says what a file is that often stands in a dataset's place, or "".
func impostor(head []byte) string {
	text := bytes.ToLower(bytes.TrimLeft(head[:min(len(head), 512)], "\ufeff \t\r\n"))
	begins := func(prefix string) bool { return bytes.HasPrefix(text, []byte(prefix)) }
	holds := func(part string) bool { return bytes.Contains(text, []byte(part)) }
	switch {
	case len(head) == 0:
		return "the file is empty; fetch or copy it again"
	case begins("version https://git-lfs.github.com/spec/"):
		return "this is a Git LFS pointer and not the data; run git lfs pull"
	case begins("/annex/objects/"):
		return "this is a git-annex pointer and not the data; run git annex get"
	case begins("<") && (holds("<html") || holds("<!doctype html") || holds("<head>") || holds("<body")):
		return "this is an HTML web page and not the data; a download may have saved an error or login page"
	case begins("<") && holds("<error>") && holds("<code>"):
		return "this is an object store's error message and not the data; download it again"
	}
	return ""
}

// foreign says what a file is that users may well expect arrayfs to read, or "".
func foreign(head []byte) string {
	for _, known := range []struct{ magic, name, advice string }{
		{"hsqs", "a SquashFS image", "mount it with squashfuse"},
		{"\x1f\x9d", "a stream of compress (.Z)", "decompress it first"},
		{"LZIP", "an lzip stream", "decompress it first"},
		{"FEA1", "a Feather 1 file", "save it as Feather 2"},
	} {
		if bytes.HasPrefix(head, []byte(known.magic)) {
			return fmt.Sprintf("this is %s, which arrayfs does not read; %s", known.name, known.advice)
		}
	}
	return ""
}

// refuse explains a file that no format fits. One that is named as a dataset is
// not ErrUnknown, so that a bad shard cannot pass for a plain file among the others.
func (e *Env) refuse(in Input, what string, want *Format) error {
	_, stem, _ := stream.ByExtension(in.Base)
	claimant := slices.IndexFunc(e.Formats, func(f *Format) bool { return !f.Leaf && f.Claims(stem) })
	switch {
	case what != "" && (claimant >= 0 || want != nil):
		return fault.Unsupportedf("%s: %s", in.Name(), what)
	case what != "":
		return unknownf("%s: %s", in.Name(), what)
	case claimant >= 0:
		return fault.Unsupportedf("%s: it is named as %s, but its content is no format that arrayfs knows; if it is sound, name the format with --format",
			in.Name(), e.Formats[claimant].Name)
	case strings.EqualFold(path.Ext(stem), ".img"):
		return unknownf("%s: its content is no format that arrayfs knows; if it is half of a NIfTI pair, open %s.hdr, and else --format raw reads headerless frames",
			in.Name(), stem[:len(stem)-len(".img")])
	}
	return unknownf("%s: its content is no format that arrayfs knows; --format names one, and --format raw reads headerless frames", in.Name())
}
