package frames

import (
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"io"
	"strings"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// An Element is a piece of an XML document.
type Element struct {
	XMLName  xml.Name
	Attrs    []xml.Attr `xml:",any,attr"`
	Text     string     `xml:",chardata"`
	Children []Element  `xml:",any"`
}

// ReadXML returns a document's root. A byte order mark outranks the charset that it declares.
func ReadXML(ctx context.Context, file source.Source) (*Element, error) {
	stored, err := source.ReadAll(ctx, file, maxText)
	if err != nil {
		return nil, err
	}
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), stored) // Bad pairs become U+FFFD.
	decoder := xml.NewDecoder(bytes.NewReader(text))
	decoder.CharsetReader = func(label string, in io.Reader) (io.Reader, error) {
		// A declaration that could be read is not in UTF-16, whatever it says.
		if !bytes.Equal(text, stored) || strings.HasPrefix(strings.ToLower(label), "utf-16") {
			return in, nil
		}
		decoded, err := charset.NewReaderLabel(label, in)
		if err != nil {
			return nil, source.Unsupportedf(file, "its charset %.40q is not known; save it as UTF-8", label)
		}
		return decoded, nil
	}
	var root Element
	if err := decoder.Decode(&root); errors.Is(err, fault.ErrUnsupported) {
		return nil, errors.Unwrap(err)
	} else if err != nil {
		return nil, fault.Damagedf("%s: it is not a whole XML document in the charset that it declares: %w", file.Name(), err)
	}
	return &root, nil
}

// Attr returns an attribute, or "".
func (e *Element) Attr(name string) string {
	for _, attr := range e.Attrs {
		if attr.Name.Local == name {
			return strings.TrimSpace(attr.Value)
		}
	}
	return ""
}

// Child returns the first child of a name, or an empty element.
func (e *Element) Child(name string) *Element {
	for i := range e.Children {
		if e.Children[i].XMLName.Local == name {
			return &e.Children[i]
		}
	}
	return &Element{}
}
