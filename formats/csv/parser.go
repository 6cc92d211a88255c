package csv

import (
	"bytes"

	"github.com/arrayfs/arrayfs/formats/internal/lines"
)

// A parser splits one row into cells, by the states of CPython's Modules/_csv.c.
type parser struct {
	delimiter byte
	// skipsSpaces lets a quote open a cell after spaces.
	skipsSpaces bool

	state state
	text  []byte // of all cells
	ends  []int  // of each cell in text
}

type state int

const (
	cellStart state = iota
	bare
	quoted
	afterQuote // which closes the quoting, unless another follows
)

func (p *parser) reset() { p.state, p.text, p.ends = cellStart, p.text[:0], p.ends[:0] }

// feed takes input up to the CR or LF that ends the row. It returns how much that is,
// and whether the row has ended. So CRLF leaves an empty row.
func (p *parser) feed(in []byte) (n int, ended bool) {
	for n < len(in) {
		c, run := in[n], 1
		switch {
		case p.state == quoted && c == '"':
			p.state = afterQuote
		case p.state == quoted:
			if run = bytes.IndexByte(in[n:], '"'); run < 0 {
				run = len(in) - n
			}
			p.add(in[n : n+run])
		case c == '\n' || c == '\r':
			p.endCell()
			return n + 1, true
		case c == p.delimiter:
			p.endCell()
		case c == '"' && p.state != bare:
			if p.state == afterQuote {
				p.add(in[n : n+1])
			}
			p.state = quoted
		case c == ' ' && p.state == cellStart && p.skipsSpaces:
		default:
			run, p.state = p.bareRun(in[n:]), bare
			p.add(in[n : n+run])
		}
		n += run
	}
	return n, false
}

func (p *parser) bareRun(in []byte) int {
	for i, c := range in {
		if c == p.delimiter || c == '\n' || c == '\r' {
			return i
		}
	}
	return len(in)
}

// add keeps no more of a row that is too long to be read.
func (p *parser) add(text []byte) {
	if len(p.text) <= lines.MaxSize {
		p.text = append(p.text, text...)
	}
}

func (p *parser) endCell() { p.state, p.ends = cellStart, append(p.ends, len(p.text)) }

// finish ends a row at the end of the input, and reports whether its quotes are closed.
func (p *parser) finish() (closed bool) {
	closed = p.state != quoted
	p.endCell()
	return closed
}

func (p *parser) cells() []string {
	text, cells, start := string(p.text), make([]string, len(p.ends)), 0
	for i, end := range p.ends {
		cells[i], start = text[start:end], end
	}
	return cells
}
