package unpickle

import (
	"context"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// maxLong bounds the stored length of an integer, whose decimal form takes more
// than linear time. Python itself prints none of over 4,300 digits.
const maxLong = 8 << 10

var longInteger = refusal{fault.Unsupportedf("an integer is longer than the limit of %d bytes", maxLong)}

// long reads n bytes of two's complement.
func (m *machine) long(ctx context.Context, n uint64) object {
	stored := m.text(ctx, n)
	if n > maxLong {
		return longInteger
	}
	text, err := textOf(ctx, stored)
	m.fail(err)
	digits := []byte(text)
	slices.Reverse(digits)
	number := new(big.Int).SetBytes(digits)
	if len(digits) > 0 && digits[0] >= 0x80 {
		number.Sub(number, new(big.Int).Lsh(big.NewInt(1), 8*uint(len(digits))))
	}
	return m.integer(number)
}

func (m *machine) integer(n *big.Int) object {
	m.budget.spend(int64(n.BitLen()), 1)
	v, err := value.Integer(n)
	if err != nil {
		return refusal{err}
	}
	return v
}

// spelled reads the argument of an opcode of protocol 0, which is a line of text.
func (m *machine) spelled(op byte, line string) object {
	var o object
	switch number := strings.TrimSpace(line); {
	case op == opString:
		o = m.kept(unquote(number))
	case op == opUnicode:
		o = m.kept(unescapeUnicode(line))
	case op == opFloat:
		if x, err := strconv.ParseFloat(number, 64); err == nil {
			o = value.Float(x)
		}
	case op == opInt && (number == "00" || number == "01"):
		o = value.Bool(number == "01")
	case len(number) > maxLong:
		o = longInteger
	default:
		if n, ok := new(big.Int).SetString(strings.TrimSuffix(number, "L"), 10); ok {
			o = m.integer(n)
		}
	}
	if o == nil {
		m.damaged("%.40q does not fit its opcode, %q", line, op)
	}
	return o
}

// kept returns a string that had to be decoded, or nil if that failed.
func (m *machine) kept(text []byte, ok bool) object {
	switch {
	case !ok:
		return nil
	case len(text) > maxShort:
		return &blob{stored: source.Bytes(m.src.Name(), text)}
	}
	return value.Text(text)
}

// unquote reads Python 2's repr of a str.
func unquote(quoted string) (text []byte, ok bool) {
	if len(quoted) < 2 || quoted[0] != quoted[len(quoted)-1] || quoted[0] != '\'' && quoted[0] != '"' {
		return nil, false
	}
	for rest := quoted[1 : len(quoted)-1]; rest != ""; {
		if rest[0] != '\\' {
			text, rest = append(text, rest[0]), rest[1:]
			continue
		}
		c, wide, tail, err := strconv.UnquoteChar(rest, quoted[0])
		if err != nil || wide {
			return nil, false
		}
		text, rest = append(text, byte(c)), tail
	}
	return text, true
}

// unescapeUnicode reads raw-unicode-escape: Latin-1, with \uXXXX and \UXXXXXXXX.
func unescapeUnicode(rest string) (text []byte, ok bool) {
	for rest != "" {
		c, tail := rune(rest[0]), rest[1:]
		if strings.HasPrefix(rest, `\u`) || strings.HasPrefix(rest, `\U`) {
			end := len(`\uXXXX`)
			if rest[1] == 'U' {
				end = len(`\UXXXXXXXX`)
			}
			n, err := strconv.ParseUint(rest[2:min(end, len(rest))], 16, 32)
			if err != nil || end > len(rest) || n > utf8.MaxRune {
				return nil, false
			}
			c, tail = rune(n), rest[end:]
		}
		text, rest = value.AppendCodePoint(text, c), tail
	}
	return text, true
}
