package frms6

import (
	"context"
	"regexp"
	"strconv"
	"strings"

	"github.com/arrayfs/arrayfs/formats/internal/frames"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// A measurement is the [measurementInfo] section of X.hdr, an INI file.
type measurement struct {
	scan    []int64
	binning int
	attrs   value.Object
}

var binField = regexp.MustCompile(`(?i)\bbin\s*:\s*(\d{1,9})\b`)

func readMeasurement(ctx context.Context, hdr source.Source) (*measurement, error) {
	lines, err := frames.ReadLines(ctx, hdr)
	if err != nil {
		return nil, err
	}
	m, fields, inside := &measurement{}, map[string]string{}, false
	for _, line := range lines {
		if split := strings.IndexAny(line, "=:"); line[0] == '[' {
			inside = strings.EqualFold(line, "[measurementInfo]")
		} else if inside && split > 0 && line[0] != ';' && line[0] != '#' {
			key, text := strings.ToLower(strings.TrimSpace(line[:split])), strings.Trim(line[split+1:], " \t\"")
			fields[key], m.attrs = text, m.attrs.With(key, frames.Fact(text))
		}
	}
	if bin := binField.FindStringSubmatch(fields["readoutmode"]); bin != nil {
		m.binning, _ = strconv.Atoi(bin[1]) // At most nine digits.
	}
	if m.binning < 1 || m.binning > maxBinning {
		return nil, fault.Damagedf(`%s: [measurementInfo] needs a readoutMode such as "bin: 1", up to %d, and has %.60q`, hdr.Name(), maxBinning, fields["readoutmode"])
	}
	if size, ok := fields["stemimagesize"]; ok {
		for text := range strings.SplitSeq(strings.ToLower(size), "x") {
			length, err := frames.Count(hdr, "a length in stemImageSize", text)
			if err != nil {
				return nil, err
			}
			m.scan = append(m.scan, length)
		}
	}
	return m, nil
}
