// Package mib reads Quantum Detectors Merlin recordings: STEM.hdr, and the
// frames in STEM.mib or in STEM1.mib, STEM2.mib and so on.
package mib

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/frames"
	"github.com/arrayfs/arrayfs/internal/source"
	"github.com/arrayfs/arrayfs/internal/value"
)

// Format is Merlin MIB.
var Format = &formats.Format{Name: "mib", Extensions: []string{".mib"}, Sniff: sniff, Open: open}

const hdrMagic = "HDR,"

func sniff(_ formats.Input, head []byte) formats.Match {
	if bytes.HasPrefix(head, []byte(frameMagic)) {
		return formats.Sure
	}
	if frames.StartsWith(head, hdrMagic) && bytes.Contains(head, []byte(":")) {
		return formats.Likely
	}
	return formats.No
}

func open(env *formats.Env, in formats.Input) (formats.Dataset, error) {
	head, err := source.Read(in.File, 0, min(in.File.Size(), int64(len(frameMagic))))
	if err != nil {
		return nil, err
	}
	_, ext := frames.Split(in.Base)
	byHDR := string(head) != frameMagic && ext != ".mib"
	r, err := findRecording(in, byHDR)
	if err != nil {
		return nil, err
	}
	set, err := r.frames()
	if err != nil {
		return nil, err
	}
	var scan frames.Scan
	if byHDR {
		if scan.Shape, err = r.hdr.scan(); err != nil {
			return nil, err
		}
	}
	a, err := set.Array(env.Cache, scan, append(r.model.attrs(), r.hdr.attrs...))
	if err != nil {
		return nil, err
	}
	a.Set = set.Name()
	return a, nil
}

// An hdr is the lines of STEM.hdr, each "Key (a remark):\tvalue".
type hdr struct {
	file  source.Source
	text  map[string]string // by key in lower case, without its remark
	attrs value.Object
}

func readHDR(file source.Source) (h hdr, err error) {
	h = hdr{file: file, text: map[string]string{}}
	lines, err := frames.ReadLines(file)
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

// scan returns the declared shape, or nil where the length was left open.
func (h *hdr) scan() ([]int64, error) {
	y, errY := h.count("ScanY")
	x, errX := h.count("ScanX")
	if err := cmp.Or(errY, errX); err != nil || y > 0 && x > 0 {
		return []int64{y, x}, err
	}
	total, errTotal := h.count("Frames in Acquisition")
	row, errRow := h.count("Frames per Trigger")
	if err := cmp.Or(errTotal, errRow); err != nil || row == 0 || total < row {
		return nil, err
	}
	return []int64{total / row, row}, nil
}
