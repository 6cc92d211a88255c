package csv

import (
	"bytes"
	"encoding/json"
	"errors"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/arrayfs/arrayfs/formats/internal/formattest"
	"github.com/arrayfs/arrayfs/formats/internal/lines"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/testenv"
)

// randomTables prints texts with their rows. A row whose quote is never closed is null.
const randomTables = `
import csv, io, json, random
random.seed(1)
texts = ['a,"Hello," she said.,1\nb,plain\nc,"x"\n', 'a,5" nail,"two\r\nlines"\nb,"one" \nc,"two"']
texts += ["".join(random.choices('aaé"""",,; \n\n\r', k=random.randrange(24))) for _ in range(3000)]
cases = []
for text in texts:
    text = "x,y\n" + text
    *rows, last = csv.reader(io.StringIO(text + "\nend", newline=""))
    rows = [row for row in rows if any(row) and (len(row) > 1 or row[0].strip())]
    cases.append({"text": text, "rows": rows + [None] * (last != ["end"])})
print(json.dumps(cases))
`

func TestRowsAreThoseOfPython(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), testenv.Python(t), "-c", randomTables).Output()
	var cases []struct {
		Text string
		Rows [][]string
	}
	if err = errors.Join(err, json.Unmarshal(out, &cases)); err != nil {
		t.Fatal(err)
	}
	env := formattest.Env()
	for _, c := range cases {
		f := &file{src: source.Bytes("a.csv", []byte(c.Text))}
		if _, err := f.open(t.Context(), env); err != nil {
			if strings.Contains(err.Error(), "title") && !slices.ContainsFunc(c.Rows[1:], func(row []string) bool { return len(row) > 1 }) {
				continue // By chance it is a table of semicolons below a title.
			}
			t.Fatalf("%q: %v", c.Text, err)
		}
		rows := make([][]string, f.rows.Count)
		for i := range rows {
			if rows[i], _, err = f.cells(t.Context(), int64(i)); err != nil && !errors.Is(err, fault.ErrDamaged) {
				t.Fatalf("%q: %v", c.Text, err)
			}
		}
		if !reflect.DeepEqual(rows, c.Rows) {
			t.Errorf("%q has the rows %q, want %q", c.Text, rows, c.Rows)
		}
	}
}

// FuzzParser checks that a row is the same when it is scanned a byte at a time, and when it is read alone.
func FuzzParser(f *testing.F) {
	f.Add([]byte("a,\"b\"\"\r\n\" c, \"d,\"\r\n\n5\" x\r\"open"), true)
	f.Fuzz(func(t *testing.T, text []byte, trims bool) {
		table := &file{delimiter: ',', trims: trims}
		var whole, piecemeal []lines.Span
		err := table.eachRow(t.Context(), bytes.NewReader(text), func(span lines.Span, _ int) { whole = append(whole, span) })
		err = errors.Join(err, table.eachRow(t.Context(), iotest.OneByteReader(bytes.NewReader(text)), func(span lines.Span, width int) {
			piecemeal = append(piecemeal, span)
			p := table.newParser()
			n, ended := p.feed(text[span.Start:][:span.Size])
			if !ended {
				p.finish()
			}
			if int64(n) != span.Size || len(p.cells()) != width {
				t.Errorf("the row %v of %d cells is %q alone", span, width, p.cells())
			}
		}))
		if err != nil || !slices.Equal(whole, piecemeal) {
			t.Errorf("the rows are %v or %v (%v)", whole, piecemeal, err)
		}
	})
}
