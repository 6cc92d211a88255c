package zip

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// A split zip file is x.z01, x.z02, ..., and last x.zip. Its offsets count from the start of each part.
var partName = regexp.MustCompile(`(?i)^(.*\.z)(ip|[0-9]{2,5})$`)

func namedAsPart(base string) (is, first bool) {
	match := partName.FindStringSubmatch(base)
	is = match != nil && !strings.EqualFold(match[2], "ip")
	return is, is && match[2] == "01"
}

// A splitError says that a file is the last part of a split zip file.
type splitError struct {
	error
	before int // how many parts come before it
}

func (e splitError) Unwrap() error { return e.error }

func errSplit(src source.Source, before uint32) error {
	return splitError{source.Unsupportedf(src, "it is the last part of a split zip file, but is not named as one; name the parts x.z01, x.z02, ... and x.zip"), int(before)}
}

// findParts returns all the parts, given any of them.
func findParts(ctx context.Context, in formats.Input) ([]source.Place, error) {
	match := partName.FindStringSubmatch(in.Base)
	if match == nil {
		return nil, nil
	}
	last := in.Place
	isPart, _ := namedAsPart(in.Base)
	if isPart {
		ending := map[bool]string{true: "ip", false: "IP"}[strings.HasSuffix(match[1], "z")]
		var err error
		if last, err = formats.OpenPart(ctx, in, match[1]+ending); err != nil {
			return nil, err
		}
	}
	_, err := findDirectory(ctx, last.File)
	split, isSplit := errors.AsType[splitError](err)
	if !isSplit && err == nil && isPart {
		return nil, fault.Unsupportedf("%s: it is named as a part of %s, which is not split", in.Name(), last.Base)
	} else if !isSplit {
		return nil, err
	}
	var parts []source.Place
	for i := range split.before {
		part, err := formats.OpenPart(ctx, in, fmt.Sprintf("%s%02d", match[1], i+1))
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	return append(parts, last), nil
}

// joined is a split zip file.
type joined struct{ *source.Parts }

// partStarts returns where the parts of src begin.
func partStarts(src source.Source) []int64 {
	if j, ok := src.(joined); ok {
		return j.Starts()
	}
	return nil
}
