// Package k2is reads Gatan K2 IS acquisitions: X.gtg, and the eight files
// X1.bin to X8.bin that each hold a strip of every frame.
package k2is

import (
	"context"
	"strconv"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/dmtags"
	"github.com/arrayfs/arrayfs/formats/internal/frames"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Format is K2IS.
var Format = &formats.Format{Name: "k2is", Extensions: []string{".gtg"}, Sniff: sniff, Open: open}

func sniff(_ context.Context, in formats.Input, head []byte) formats.Match {
	if _, ext := frames.Split(in.Base); ext == ".gtg" && dmtags.Fits(head) || len(head) >= headerSize && header(head).valid() {
		return formats.Sure
	}
	return formats.No
}

func open(ctx context.Context, env *formats.Env, in formats.Input) (formats.Dataset, error) {
	gtg, c, err := findFiles(ctx, in)
	if err != nil {
		return nil, err
	}
	tags, err := dmtags.Read(ctx, gtg)
	if err != nil {
		return nil, err
	}
	count, err := c.align(ctx)
	if err != nil {
		return nil, err
	}
	series := &frames.Series{
		Name: gtg.Name(), Type: dtype.Uint16, Shape: []int64{height, width}, Count: count,
		Decode: c.decode, Traits: source.TraitsOf(c[0].file),
	}
	series.Traits.Decoded = "12-bit blocks"
	scan := frames.Scan{Within: true}
	if scan.Start, err = c.shutterOpens(ctx, count); err != nil {
		return nil, err
	}
	size := tags.Find("SI Dimensions")
	if y, x := size.Find("Size Y").Count(), size.Find("Size X").Count(); y > 0 && x > 0 {
		scan.Shape = []int64{y, x}
		startEarlier(series, &scan)
	}
	a, err := series.Array(env.Runtime, scan, value.Object{}.With("tags", tags.Value()))
	if err != nil {
		return nil, err
	}
	a.Set = gtg.Name()
	return a, nil
}

// startEarlier makes up for the camera, which flags a scan's shutter one frame late.
func startEarlier(series *frames.Series, scan *frames.Scan) {
	if scan.Start > 0 {
		scan.Start--
		return
	}
	lost := fault.Damagedf("%s: the scan's first frame was not recorded whole, so reading it fails; --sync-offset 1 skips it", series.Name)
	decode := series.Decode
	series.Count, series.Warnings = series.Count+1, append(series.Warnings, lost)
	series.Decode = func(ctx context.Context, frame int64, dst []byte) error {
		if frame == 0 {
			return lost
		}
		return decode(ctx, frame-1, dst)
	}
}

func findFiles(ctx context.Context, in formats.Input) (gtg source.Source, c *camera, err error) {
	folder, err := frames.FolderOf(ctx, in.Place)
	if err != nil {
		return nil, nil, err
	}
	stem, ext := frames.Split(in.Base)
	if gtg = in.File; ext == ".bin" && stem != frames.TrimNumber(stem) {
		stem = stem[:len(stem)-1]
		if gtg, err = folder.Companion(ctx, stem, ".gtg"); err != nil {
			return nil, nil, err
		}
	}
	c = &camera{}
	for i := range c {
		if c[i].file, err = folder.Companion(ctx, stem+strconv.Itoa(i+1), ".bin"); err != nil {
			return nil, nil, err
		}
	}
	return gtg, c, nil
}
