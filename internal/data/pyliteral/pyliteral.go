// Package pyliteral reads and writes the Python literals that NumPy uses for
// headers and types: dicts, lists, tuples, strings, integers and constants.
package pyliteral

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/arrayfs/arrayfs/internal/data/value"
)

const maxDepth = 64

// Parse reads one literal. A tuple becomes a List.
func Parse(text string) (value.Value, error) {
	p := parser{rest: text}
	v, err := p.value(0)
	if p.skipSpace(); err == nil && p.rest != "" {
		err = errors.New("more follows the value")
	}
	if err != nil {
		return nil, fmt.Errorf("character %d: %w", len(text)-len(p.rest), err)
	}
	return v, nil
}

// Quote returns s as a literal in ASCII.
func Quote(s string) string {
	quoted := strconv.QuoteToASCII(s)
	if strings.ContainsAny(s, `'"`) {
		return quoted
	}
	return "'" + quoted[1:len(quoted)-1] + "'"
}

// Tuple returns numbers as a literal.
func Tuple(numbers []int64) string {
	items := make([]string, len(numbers))
	for i, n := range numbers {
		items[i] = strconv.FormatInt(n, 10)
	}
	if len(items) == 1 {
		return "(" + items[0] + ",)"
	}
	return "(" + strings.Join(items, ", ") + ")"
}

type parser struct{ rest string }

func (p *parser) skipSpace() { p.rest = strings.TrimLeft(p.rest, " \t\r\n\f") }

func (p *parser) take(token string) (found bool) {
	p.skipSpace()
	p.rest, found = strings.CutPrefix(p.rest, token)
	return found
}

func (p *parser) value(depth int) (value.Value, error) {
	switch {
	case depth > maxDepth:
		return nil, fmt.Errorf("it nests deeper than %d", maxDepth)
	case p.take("{"):
		return p.dict(depth)
	case p.take("["):
		return p.list("]", depth)
	case p.take("("):
		return p.list(")", depth)
	case p.take("True"):
		return value.Bool(true), nil
	case p.take("False"):
		return value.Bool(false), nil
	case p.take("None"):
		return nil, nil
	case p.take("'"), p.take("u'"), p.take("b'"):
		return p.text('\'')
	case p.take(`"`), p.take(`u"`), p.take(`b"`):
		return p.text('"')
	}
	digits := p.rest[:len(p.rest)-len(strings.TrimLeft(p.rest, "+-0123456789"))]
	n, err := strconv.ParseInt(digits, 10, 64)
	if err != nil {
		return nil, errors.New("a value is expected")
	}
	p.rest = strings.TrimPrefix(p.rest[len(digits):], "L") // Python 2's long.
	return value.Int(n), nil
}

// items calls item for each element up to the closing bracket.
func (p *parser) items(closing string, item func() error) error {
	for !p.take(closing) {
		if err := item(); err != nil {
			return err
		}
		if !p.take(",") && !strings.HasPrefix(p.rest, closing) {
			return fmt.Errorf("a comma or %q is expected", closing)
		}
	}
	return nil
}

func (p *parser) list(closing string, depth int) (value.Value, error) {
	list := value.List{}
	err := p.items(closing, func() error {
		v, err := p.value(depth + 1)
		list = append(list, v)
		return err
	})
	return list, err
}

func (p *parser) dict(depth int) (value.Value, error) {
	dict := value.Object{}
	err := p.items("}", func() error {
		key, err := p.value(depth + 1)
		if err != nil {
			return err
		}
		name, isText := key.(value.Text)
		if !isText || !p.take(":") {
			return errors.New("a string and a colon are expected")
		}
		v, err := p.value(depth + 1)
		dict = dict.With(string(name), v)
		return err
	})
	return dict, err
}

func (p *parser) text(quote byte) (value.Value, error) {
	var text strings.Builder
	for !strings.HasPrefix(p.rest, string(quote)) {
		r, _, rest, err := strconv.UnquoteChar(p.rest, quote)
		if err != nil {
			return nil, errors.New("a string is not closed or has a bad escape")
		}
		text.WriteRune(r)
		p.rest = rest
	}
	p.rest = p.rest[1:]
	return value.Text(text.String()), nil
}
