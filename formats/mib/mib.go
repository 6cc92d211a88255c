// Package mib reads Quantum Detectors Merlin recordings: STEM.hdr, and the
// frames in STEM.mib or in STEM1.mib, STEM2.mib and so on.
package mib

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/frames"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Format is Merlin MIB.
var Format = &formats.Format{Name: "mib", Extensions: []string{".mib"}, Sniff: sniff, Open: open}

const (
	hdrMagic = "HDR,"
	totalKey = "Frames in Acquisition"
)

func sniff(_ context.Context, _ formats.Input, head []byte) formats.Match {
	if bytes.HasPrefix(head, []byte(frameMagic)) {
		return formats.Sure
	}
	if frames.StartsWith(head, hdrMagic) && bytes.Contains(head, []byte(":")) {
		return formats.Likely
	}
	return formats.No
}

func open(ctx context.Context, env *formats.Env, in formats.Input) (formats.Dataset, error) {
	head, err := source.Read(ctx, in.File, 0, min(in.File.Size(), int64(len(frameMagic))))
	if err != nil {
		return nil, err
	}
	_, ext := frames.Split(in.Base)
	byHDR := string(head) != frameMagic && ext != ".mib"
	r, err := findRecording(ctx, in, byHDR)
	if err != nil {
		return nil, err
	}
	set, err := r.frames(ctx)
	if err != nil {
		return nil, err
	}
	var scan frames.Scan
	if byHDR {
		if scan.Shape, err = r.hdr.scan(set); err != nil {
			return nil, err
		}
	} else if total, _ := r.hdr.count(totalKey); total > set.Count() && len(r.members) > 1 {
		set.Warn(fault.Damagedf("%s: it declares %d frames, but the files of its set hold %d", r.hdr.file.Name(), total, set.Count()))
	}
	a, err := set.Array(env.Runtime, scan, append(r.model.attrs(), r.hdr.attrs...))
	if err != nil {
		return nil, err
	}
	a.Set, a.Origin = set.Name(), r.unopened
	return a, nil
}

// An hdr is the lines of STEM.hdr, each "Key (a remark):\tvalue".
type hdr struct {
	file  source.Source
	text  map[string]string // by key in lower case, without its remark
	attrs value.Object
}

func readHDR(ctx context.Context, file source.Source) (h hdr, err error) {
	h = hdr{file: file, text: map[string]string{}}
	lines, err := frames.ReadLines(ctx, file)
	if err != nil {
		return h, err
	}
	if len(lines) == 0 || !strings.HasPrefix(lines[0], hdrMagic) {
		return h, source.Unsupportedf(file, "it starts with neither %s nor %s, so it is no Merlin file", hdrMagic, frameMagic)
	}
	for _, line := range lines[1:] {
		if key, text, ok := strings.Cut(line, ":"); ok {
			key, _, _ = strings.Cut(key, "(")
			key = strings.TrimSpace(key)
			h.text[strings.ToLower(key)], h.attrs = text, h.attrs.With(key, frames.Fact(text))
		}
	}
	return h, nil
}

// count returns a field that is a whole number, or 0 where it is absent.
func (h *hdr) count(key string) (int64, error) {
	text, ok := h.text[strings.ToLower(key)]
	if !ok {
		return 0, nil
	}
	return frames.Count(h.file, key, text)
}

// scan returns the declared shape, or nil where there is none.
func (h *hdr) scan(set *frames.Set) ([]int64, error) {
	y, errY := h.count("ScanY")
	x, errX := h.count("ScanX")
	total, errTotal := h.count(totalKey)
	triggered, errTriggered := h.count("Frames per Trigger")
	switch err := cmp.Or(errY, errX, errTotal, errTriggered); {
	case err != nil:
		return nil, err
	case y > 0 && x > 0:
		return h.withFlyback(set, y, x, total, triggered), nil
	case triggered == 0 || total < triggered:
		return nil, nil
	}
	return []int64{total / triggered, triggered}, nil
}

// withFlyback widens a scan of y lines of x by the frames that were taken while
// the beam returned. They are shown, since nothing says at which end of a line they lie.
func (h *hdr) withFlyback(set *frames.Set, y, x, total, triggered int64) []int64 {
	line := total / y
	if triggered > x && triggered < 2*x && y > 1 {
		line = triggered
	}
	switch {
	case line <= x && (y < 3 || total-x != (y-1)*(x+1)), triggered == x, line >= 2*x && line != triggered:
		return []int64{y, x} // Any surplus comes after the scan.
	case line*y > total || line != triggered && line*y != total:
		set.Warn(fmt.Errorf("%s: its %d frames do not make %d equal lines of %d and their flyback, so they are shown along one axis; arrange them with --nav-shape",
			h.file.Name(), total, y, x))
		return nil
	}
	set.Warn(fmt.Errorf("%s: each line has %d frames, which is %d more than ScanX; slice/:,:%d/ leaves out flyback at the end of a line", h.file.Name(), line, line-x, x))
	return []int64{y, line}
}
