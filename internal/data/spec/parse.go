package spec

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// A spec file is one JSON object:
//
//	{"@version": 1, "NAME": {"raw": "<f4", "shape": [-1, 4], "dtype": "float64"}}
//
// The version may be left out, and is then 1. It is a number where a feature
// has an object, so a feature may have any name, even that one.
const (
	versionKey = "@version"
	version    = 1

	maxFileSize = 16 << 20
	// maxRank is NumPy's.
	maxRank = 64

	example = `{"boxes": {"shape": [-1, 4], "dtype": "float32"}}`
)

// Parse reads a spec file. A mistake in it is a usage error that gives the line.
func Parse(ctx context.Context, src source.Source) (*Spec, error) {
	if src.Size() > maxFileSize {
		return nil, fault.Usagef("%s: a spec is a JSON file of at most %d bytes, such as %s", src.Name(), maxFileSize, example)
	}
	text, err := source.Read(ctx, src, 0, src.Size())
	if err != nil {
		return nil, err
	}
	text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	if err != nil || !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return nil, fault.Usagef("%s: a spec is JSON text; save it as UTF-8", src.Name())
	}
	p := &parser{text: text, spec: &Spec{Source: src.Name(), Rules: map[string]*Rule{}}}
	if err := p.file(); err != nil {
		return nil, fault.Usagef("%s: line %d: %w", src.Name(), p.line(), err)
	}
	return p.spec, nil
}

type parser struct {
	text []byte
	spec *Spec
	// at is the offset in text of what is being read.
	at int
}

func (p *parser) line() int {
	before := p.text[:min(p.at, len(p.text))]
	return 1 + bytes.Count(before, []byte("\n")) + bytes.Count(before, []byte("\r")) - bytes.Count(before, []byte("\r\n"))
}

func (p *parser) file() error {
	var syntax *json.SyntaxError
	if err := json.Unmarshal(p.text, new(json.RawMessage)); errors.As(err, &syntax) {
		p.at = max(int(syntax.Offset)-1, 0)
		return fmt.Errorf("%snot valid JSON: %w", p.brokenFeature(), err)
	}
	if err := p.object(p.text, 0, p.feature); err != nil {
		return err
	}
	if len(p.spec.Rules) == 0 {
		return fmt.Errorf("it names no feature, so nothing would be kept; write it as %s", example)
	}
	return nil
}

// brokenFeature names the feature whose rule holds a syntax error, if one does.
func (p *parser) brokenFeature() string {
	decoder := json.NewDecoder(bytes.NewReader(p.text))
	if open, _ := decoder.Token(); open != json.Delim('{') {
		return ""
	}
	for {
		token, _ := decoder.Token()
		name, ok := token.(string)
		if !ok {
			return ""
		}
		if decoder.Decode(new(json.RawMessage)) != nil {
			return fmt.Sprintf("feature %q: ", name)
		}
	}
}

// object visits the keys of the valid JSON in text, which lies at offset start.
func (p *parser) object(text []byte, start int, visit func(key string, value []byte) error) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	if open, _ := decoder.Token(); open != json.Delim('{') {
		return fmt.Errorf("an object in braces belongs here, as in %s", example)
	}
	for decoder.More() {
		token, _ := decoder.Token()
		key, _ := token.(string)
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return err
		}
		p.at = start + int(decoder.InputOffset()) - len(value)
		if err := visit(key, value); err != nil {
			return err
		}
	}
	return nil
}

func (p *parser) feature(name string, text []byte) error {
	if name == versionKey && text[0] != '{' {
		var stated float64
		if json.Unmarshal(text, &stated) != nil {
			return fmt.Errorf("%s takes a number with no quotes, such as %d", versionKey, version)
		}
		if stated != version {
			return fmt.Errorf("%s is %.40q, but this arrayfs reads version %d; a later release may read it", versionKey, text, version)
		}
		return nil
	}
	if p.spec.Rules[name] != nil {
		return fmt.Errorf("feature %q is named twice", name)
	}
	rule := new(Rule)
	var seen []string
	err := p.object(text, p.at, func(key string, value []byte) error {
		if slices.Contains(seen, key) {
			return fmt.Errorf("%q is given twice", key)
		}
		seen = append(seen, key)
		return rule.set(key, value)
	})
	if err != nil {
		return fmt.Errorf("feature %q: %w", name, err)
	}
	p.spec.Rules[name] = rule
	return nil
}

func (r *Rule) set(key string, value []byte) (err error) {
	switch key {
	case "shape":
		r.Shape, err = parseShape(value)
	case "dtype":
		if r.Type, err = parseType(key, value); err == nil && r.Type.Narrow != "" {
			err = fmt.Errorf(`npy has no %s to cast to; use "float32"`, r.Type)
		}
	case "raw":
		r.Raw, err = parseType(key, value)
	case "tensor":
		if r.Tensor = string(value) == "true"; !r.Tensor && string(value) != "false" {
			err = errors.New(`"tensor" takes true or false`)
		}
	default:
		err = fmt.Errorf(`unknown key %.40q; the keys are "shape", "dtype", "raw" and "tensor"`, key)
	}
	if r.Raw != nil && r.Tensor {
		return errors.New(`"raw" and "tensor" are two ways to read the bytes; keep one`)
	}
	return err
}

func parseShape(value []byte) ([]int64, error) {
	var lengths []*float64 // Programs write 4.0 for 4.
	isNotWhole := func(n *float64) bool { return n == nil || *n != math.Trunc(*n) || math.Abs(*n) >= 1<<53 }
	if json.Unmarshal(value, &lengths) != nil || lengths == nil || slices.ContainsFunc(lengths, isNotWhole) {
		return nil, errors.New(`"shape" takes a list of whole numbers, such as [-1, 4], where -1 is the length left to work out`)
	}
	if len(lengths) > maxRank {
		return nil, fmt.Errorf(`"shape" has more than %d axes`, maxRank)
	}
	shape := make([]int64, 0, len(lengths))
	for _, n := range lengths {
		if *n < -1 || *n == -1 && slices.Contains(shape, -1) {
			return nil, errors.New(`"shape" may hold -1 once, and no other negative length`)
		}
		shape = append(shape, int64(*n))
	}
	return shape, nil
}

func parseType(key string, value []byte) (*dtype.Type, error) {
	var name string
	if json.Unmarshal(value, &name) != nil {
		return nil, fmt.Errorf(`%q takes a type in quotes, such as "float32" or ">u2"`, key)
	}
	t, err := dtype.Parse(name)
	if err != nil || !IsNumber(t) {
		return nil, fmt.Errorf(`%q is %.40q, which is not a type of number such as "float32" or ">u2"; {} keeps text and bytes as they are`, key, name)
	}
	return &t, nil
}

// IsNumber reports whether a rule can unpack or cast to t.
func IsNumber(t dtype.Type) bool {
	kinds := []dtype.Kind{dtype.Bool, dtype.Int, dtype.Uint, dtype.Float, dtype.Complex}
	return slices.Contains(kinds, t.Kind) && t.WordSize() <= 8
}
