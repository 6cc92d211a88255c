package value

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/arrayfs/arrayfs/internal/fault"
)

// ParseJSON reads one JSON document as Python does: keys keep their order,
// integers are exact, and NaN, Infinity and -Infinity are numbers. The text
// is UTF-8, or UTF-16 after a byte order mark. An integer is an Int if it fits,
// else a Uint, else Raw. The result does not refer to data.
func ParseJSON(data []byte) (Value, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		return nil, fault.Unsupportedf("JSON must be UTF-8, or UTF-16 after a byte order mark, and this is neither; save it as UTF-8")
	}
	p := jsonParser{text: string(data)}
	v, err := p.value(0)
	if err != nil {
		return nil, err
	}
	if p.skipSpace(); p.at < len(p.text) {
		return nil, p.expected("the end of the document")
	}
	return v, nil
}

// jsonParser exists because encoding/json refuses NaN.
type jsonParser struct {
	tally
	text string
	at   int
}

var jsonWords = []Pair{
	{"true", Bool(true)},
	{"false", Bool(false)},
	{"null", nil},
	{"NaN", Float(math.NaN())},
	{"Infinity", Float(math.Inf(1))},
	{"-Infinity", Float(math.Inf(-1))},
}

func (p *jsonParser) expected(what string) error {
	before := p.text[:p.at]
	line := strings.Count(before, "\n") + 1
	column := utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]) + 1
	found := "the end"
	if p.at < len(p.text) {
		found = fmt.Sprintf("%.12q", p.text[p.at:])
	}
	return fault.Damagedf("JSON line %d, column %d: expected %s, found %s", line, column, what, found)
}

// skip moves past a run of the characters in set.
func (p *jsonParser) skip(set string) {
	for p.at < len(p.text) && strings.IndexByte(set, p.text[p.at]) >= 0 {
		p.at++
	}
}

func (p *jsonParser) skipSpace() { p.skip(" \n\r\t") }

// take moves past white space, and past token if that comes next.
func (p *jsonParser) take(token string) bool {
	p.skipSpace()
	found := strings.HasPrefix(p.text[p.at:], token)
	if found {
		p.at += len(token)
	}
	return found
}

func (p *jsonParser) value(depth int) (Value, error) {
	switch err := p.admit(depth); {
	case err != nil:
		return nil, err
	case p.take(`"`):
		text, err := p.string()
		return String(text), err
	case p.take("["):
		return p.list(depth + 1)
	case p.take("{"):
		return p.object(depth + 1)
	}
	for _, word := range jsonWords {
		if strings.HasPrefix(p.text[p.at:], word.Key) {
			p.at += len(word.Key)
			return word.Value, nil
		}
	}
	return p.number()
}

func (p *jsonParser) list(depth int) (Value, error) {
	list := List{}
	for !p.take("]") {
		if len(list) > 0 && !p.take(",") {
			return nil, p.expected("',' or ']'")
		}
		item, err := p.value(depth)
		if err != nil {
			return nil, err
		}
		list = append(list, item)
	}
	return list, nil
}

func (p *jsonParser) object(depth int) (Value, error) {
	object := Object{}
	for !p.take("}") {
		if len(object) > 0 && !p.take(",") {
			return nil, p.expected("',' or '}'")
		}
		if !p.take(`"`) {
			return nil, p.expected("a key in double quotes")
		}
		key, err := p.string()
		if err != nil {
			return nil, err
		}
		if !p.take(":") {
			return nil, p.expected("':'")
		}
		item, err := p.value(depth)
		if err != nil {
			return nil, err
		}
		object = object.With(key, item)
	}
	return object, nil
}

// string reads on from just after an opening quote.
func (p *jsonParser) string() (string, error) {
	start, escaped := p.at, false
	for ; p.at < len(p.text) && p.text[p.at] >= ' '; p.at++ {
		switch p.text[p.at] {
		case '\\':
			escaped = true
			p.at = min(p.at+1, len(p.text)-1)
		case '"':
			text := p.text[start:p.at]
			p.at++
			if escaped {
				return p.unescape(start - 1)
			}
			return text, nil
		}
	}
	return "", p.expected("a closing quote")
}

// unescape keeps a surrogate that has no partner, which encoding/json would replace.
func (p *jsonParser) unescape(start int) (string, error) {
	if !json.Valid([]byte(p.text[start:p.at])) {
		p.at = start
		return "", p.expected(`a string with valid escapes (a backslash is written \\)`)
	}
	var text []byte
	for rest := p.text[start+1 : p.at-1]; ; {
		plain, escape, found := strings.Cut(rest, `\`)
		if text = append(text, plain...); !found {
			return string(text), nil
		}
		if i := strings.IndexByte(`"\/bfnrt`, escape[0]); i >= 0 {
			text, rest = append(text, "\"\\/\b\f\n\r\t"[i]), escape[1:]
			continue
		}
		c := hexRune(escape[1:5])
		if rest = escape[5:]; strings.HasPrefix(rest, `\u`) {
			if pair := utf16.DecodeRune(c, hexRune(rest[2:6])); pair != utf8.RuneError {
				c, rest = pair, rest[6:]
			}
		}
		text = AppendCodePoint(text, c)
	}
}

func hexRune(digits string) rune {
	n, _ := strconv.ParseUint(digits, 16, 16) // json.Valid has seen them.
	return rune(n)
}

func (p *jsonParser) number() (Value, error) {
	start := p.at
	p.skip("0123456789.-+eE")
	text := p.text[start:p.at]
	if !json.Valid([]byte(text)) {
		p.at = start
		return nil, p.expected("a value")
	}
	if strings.ContainsAny(text, ".eE") {
		x, _ := strconv.ParseFloat(text, 64) // Out of range it is an infinity, as in Python.
		return Float(x), nil
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return Int(n), nil
	}
	if n, err := strconv.ParseUint(text, 10, 64); err == nil {
		return Uint(n), nil
	}
	return Raw(text), nil
}
