package rar

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Volumes are x.part1.rar, x.part2.rar, ..., or in the old way x.rar, x.r00, ..., x.r99, x.s00, ...
var (
	newName = regexp.MustCompile(`(?i)^(.*\.part)([0-9]{1,6})(\.rar)$`)
	oldName = regexp.MustCompile(`(?i)^(.*\.)(r)(ar|[0-9]{2})$`)
)

func namedAsVolume(base string) (is, first bool) {
	if match := newName.FindStringSubmatch(base); match != nil {
		return true, strings.TrimLeft(match[2], "0") == "1"
	}
	match := oldName.FindStringSubmatch(base)
	return match != nil && !strings.EqualFold(match[3], "ar"), false
}

// volumeName returns the name of volume i of the archive that base names, or "".
func volumeName(base string, i int) string {
	if match := newName.FindStringSubmatch(base); match != nil {
		return fmt.Sprintf("%s%0*d%s", match[1], len(match[2]), i+1, match[3])
	}
	switch match := oldName.FindStringSubmatch(base); {
	case match == nil:
		return ""
	case i > 0:
		return fmt.Sprintf("%s%c%02d", match[1], int(match[2][0])+(i-1)/100, (i-1)%100)
	case match[2] == "R":
		return match[1] + "RAR"
	default:
		return match[1] + "rar"
	}
}

func findVolumes(ctx context.Context, in formats.Input) (volumes []source.Place, err error) {
	// The walk that lists the members reports a header that is damaged.
	if w, main, err := openVolume(ctx, in.File); err != nil && fault.IsTransient(err) {
		return nil, err
	} else if w == nil || !main.isVolume {
		return nil, nil
	}
	if volumeName(in.Base, 0) == "" {
		return nil, source.Unsupportedf(in.File, "it is one volume of a RAR archive, but is not named as one; name them x.part1.rar, x.part2.rar and so on")
	}
	for named := false; ; {
		volume, err := formats.OpenPart(ctx, in, volumeName(in.Base, len(volumes)))
		if errors.Is(err, fs.ErrNotExist) && named {
			if more, failure := goesOn(ctx, volumes[len(volumes)-1].File); failure != nil || !more {
				return volumes, failure
			}
		}
		if err != nil {
			return nil, err
		}
		volumes, named = append(volumes, volume), named || volume.Base == in.Base
	}
}

// openVolume reads the main header of one file.
func openVolume(ctx context.Context, src source.Source) (*walker, header, error) {
	v5, err := isVersion5(ctx, src)
	if err != nil {
		return nil, header{}, err
	}
	w := (&archive{src, []int64{0}, v5}).walk(source.ReaderAt(ctx, src), 0)
	main, err := w.header()
	return w, main, err
}

// goesOn reports whether a volume says that another follows. One that is damaged does not.
func goesOn(ctx context.Context, src source.Source) (more bool, err error) {
	w, h, err := openVolume(ctx, src)
	for err == nil && h.kind != kindEnd && !h.after {
		if h, err = w.header(); err == nil {
			err = ctx.Err()
		}
	}
	if errors.Is(err, fault.ErrDamaged) {
		return false, nil
	}
	return h.more || h.after, err
}
