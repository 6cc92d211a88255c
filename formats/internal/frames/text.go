package frames

import (
	"bytes"
	"context"
	"math"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// maxText bounds a header that is text.
const maxText = 16 << 20

// Text decodes UTF-8, or what a byte order mark announces.
func Text(b []byte) string {
	b, _, _ = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), b) // Bad bytes become U+FFFD.
	return string(b)
}

// StartsWith reports whether head is text that starts with prefix, after any
// white space. It decodes little, since every file that is sniffed comes here.
func StartsWith(head []byte, prefix string) bool {
	return strings.HasPrefix(strings.TrimSpace(Text(head[:min(len(head), 64)])), prefix)
}

// ReadLines returns the lines of a text header, trimmed, without the empty ones.
func ReadLines(ctx context.Context, file source.Source) ([]string, error) {
	b, err := source.ReadAll(ctx, file, maxText)
	var lines []string
	for line := range strings.FieldsFuncSeq(Text(b), func(r rune) bool { return r == '\r' || r == '\n' || r == 0 }) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines, err
}

// Count reads the text of a header's field as a number that is not negative.
func Count(file source.Source, field, text string) (int64, error) {
	n, err := strconv.ParseUint(strings.TrimSpace(text), 10, 40)
	if err != nil {
		return 0, fault.Damagedf("%s: %s is %.40q, where a whole number belongs; correct it", file.Name(), field, text)
	}
	return int64(n), nil
}

// Fact returns the text of a header's field as a number where it is one.
func Fact(text string) value.Value {
	text = strings.TrimSpace(text)
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return value.Int(n)
	}
	if x, err := strconv.ParseFloat(text, 64); err == nil && !math.IsNaN(x) && !math.IsInf(x, 0) {
		return value.Float(x)
	}
	return value.Text(text)
}

// Label returns text that is padded with NULs or spaces.
func Label(b []byte) value.Text {
	b, _, _ = bytes.Cut(b, []byte{0})
	return value.Text(strings.TrimSpace(Text(b)))
}
