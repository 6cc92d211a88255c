package frames

import (
	"encoding/xml"
	"io"
	"strings"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/source"
)

// An Element is a piece of an XML document.
type Element struct {
	XMLName  xml.Name
	Attrs    []xml.Attr `xml:",any,attr"`
	Text     string     `xml:",chardata"`
	Children []Element  `xml:",any"`
}

// ReadXML returns a document's root.
func ReadXML(file source.Source) (*Element, error) {
	b, err := source.ReadAll(file, maxText)
	if err != nil {
		return nil, err
	}
	decoder := xml.NewDecoder(strings.NewReader(Text(b)))
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	var root Element
	if err := decoder.Decode(&root); err != nil {
		return nil, fault.Damagedf("%s: it is not a whole XML document (%w); fetch or copy it again", file.Name(), err)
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
