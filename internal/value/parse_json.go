package value

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/arrayfs/arrayfs/internal/fault"
)

// ParseJSON reads one JSON document as Python does: keys keep their order,
// integers are exact, and NaN, Infinity and -Infinity are numbers. The text
// may be UTF-8 or UTF-16, with or without a byte order mark. An integer is an
// Int if it fits, else a Uint, else Raw. The result does not refer to data.
func ParseJSON(data []byte) (Value, error) {
	data, err := toUTF8(data)
	if err != nil {
		return nil, err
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

// toUTF8 relies on JSON's first character being ASCII where there is no mark.
func toUTF8(data []byte) ([]byte, error) {
	if len(data) >= 2 && (data[0] == 0 || data[1] == 0 || data[0] >= 0xfe) {
		order := unicode.LittleEndian
		if data[0] == 0 {
			order = unicode.BigEndian
		}
		var err error
		if data, err = unicode.UTF16(order, unicode.UseBOM).NewDecoder().Bytes(data); err != nil {
			return nil, fault.Damagedf("JSON in UTF-16: %w", err)
		}
	}
	if !utf8.Valid(data) {
		return nil, fault.Damagedf("JSON must be UTF-8 or UTF-16 text, and this is neither")
	}
	return bytes.TrimPrefix(data, []byte("\ufeff")), nil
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
		return Text(text), err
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

func (p *jsonParser) unescape(start int) (text string, err error) {
	if json.Unmarshal([]byte(p.text[start:p.at]), &text) != nil {
		p.at = start
		return "", p.expected(`a string with valid escapes (a backslash is written \\)`)
	}
	return text, nil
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
