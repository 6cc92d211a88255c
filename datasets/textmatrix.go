package datasets

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

const (
	// maxTextItems bounds a text matrix, which is held in memory. It is a sensor of 8,192 squared.
	maxTextItems = 1 << 26
	maxTextLine  = 16 << 20
)

// failedFormula matches, after its #, what would otherwise pass for a comment.
var failedFormula = regexp.MustCompile(`^(N/A\b|NAME\?|(DIV/0|NULL|NUM|REF|VALUE)!)`)

// A textMatrix gathers rows of numbers, as float64.
type textMatrix struct {
	src source.Source
	// separator is the first row's: a semicolon, a comma, or "" for white space.
	separator     string
	items         []byte
	rows, columns int64
}

// readTextMatrix reads src as numpy.loadtxt does: # starts a comment, empty lines are
// skipped, and axes of length 1 are dropped.
func readTextMatrix(ctx context.Context, src source.Source) (*formats.Array, error) {
	m := &textMatrix{src: src}
	lines := bufio.NewScanner(transform.NewReader(source.NewReader(ctx, src), unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, maxTextLine)
	lines.Split(lineSplitter())
	for number := 1; lines.Scan() && lines.Err() == nil; number++ {
		if err := errors.Join(ctx.Err(), m.add(number, lines.Text())); err != nil {
			return nil, err
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, source.Unsupportedf(src, "a line is longer than the limit of %d bytes; save the matrix as npy", maxTextLine)
	case err != nil:
		return nil, err
	case m.rows == 0:
		return nil, source.Unsupportedf(src, "it holds no numbers")
	}
	shape := slices.DeleteFunc([]int64{m.rows, m.columns}, func(n int64) bool { return n == 1 })
	data, err := tiles.Plain(source.Bytes(src.Name(), m.items), dtype.Float64, shape)
	return &formats.Array{Header: formats.Header{Origin: source.TraitsOf(src).Origin}, Data: data}, err
}

// lineSplitter ends a line at LF, CR or both. It searches a long line once, however often it is called.
func lineSplitter() bufio.SplitFunc {
	searched := 0
	return func(data []byte, atEOF bool) (advance int, line []byte, err error) {
		end := bytes.IndexAny(data[searched:], "\r\n")
		if end < 0 && !atEOF {
			searched = len(data)
			return 0, nil, nil
		}
		if end += searched; end >= searched && end+1 < len(data) && data[end] == '\r' && data[end+1] != '\n' {
			searched = 0
			return end + 1, data[:end], nil
		}
		searched = 0
		return bufio.ScanLines(data, atEOF)
	}
}

func (m *textMatrix) add(number int, line string) error {
	line, comment, _ := strings.Cut(line, "#")
	if failed := failedFormula.FindString(comment); failed != "" {
		return source.Unsupportedf(m.src, "line %d: #%s is a spreadsheet's error, where a number belongs", number, failed)
	}
	// A spreadsheet writes the separators of empty rows and columns too.
	if line = strings.TrimRight(line, ",; \t"); strings.TrimSpace(line) == "" {
		return nil
	}
	if m.rows == 0 && strings.Contains(line, ";") {
		m.separator = ";"
	} else if m.rows == 0 && strings.Contains(line, ",") {
		m.separator = ","
	}
	cells := strings.Fields(line)
	if m.separator != "" {
		cells = strings.Split(line, m.separator)
	}
	if len(m.items)/8+len(cells) > maxTextItems {
		return source.Unsupportedf(m.src, "it has more than the limit of %d numbers; save the matrix as npy", maxTextItems)
	}
	for column, cell := range cells {
		x, err := parseCell(cell)
		if err != nil && !errors.Is(err, strconv.ErrRange) {
			return source.Unsupportedf(m.src, "line %d, column %d: %.40q is no number; write numbers with a decimal point, and start any title or header with #", number, column+1, cell)
		}
		m.items = binary.LittleEndian.AppendUint64(m.items, math.Float64bits(x))
	}
	if m.rows > 0 && int64(len(cells)) != m.columns {
		return fault.Damagedf("%s: line %d has %d numbers, and the rows before it have %d; it may be cut short", m.src.Name(), number, len(cells), m.columns)
	}
	m.rows, m.columns = m.rows+1, int64(len(cells))
	return nil
}

func parseCell(cell string) (float64, error) {
	cell = strings.TrimSpace(strings.Trim(strings.TrimSpace(cell), `"`))
	if strings.EqualFold(cell, "-nan") || strings.EqualFold(cell, "+nan") { // C's printf writes the sign.
		cell = cell[1:]
	}
	return strconv.ParseFloat(cell, 64)
}

// beginsAsText reports whether the start of a file has no control characters but white space.
func beginsAsText(ctx context.Context, src source.Source) bool {
	head, _ := io.ReadAll(io.LimitReader(transform.NewReader(source.NewReader(ctx, src), unicode.BOMOverride(transform.Nop)), 512))
	return len(head) > 0 && !slices.ContainsFunc(head, func(b byte) bool { return b < '\t' || b > '\r' && b < ' ' })
}
