// Package empad reads Thermo Fisher EMPAD acquisitions: an XML file, and the
// raw file that it names.
package empad

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/frames"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/pyliteral"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Format is EMPAD. It claims no extension, since most .xml and .raw files are something else.
var Format = &formats.Format{Name: "empad", Sniff: sniff, Open: open}

// A frame is 130 rows of 128 little-endian float32. The last two rows are not pixels.
const (
	side       = 128
	footerSize = 2 * side * 4
	stride     = side*side*4 + footerSize

	// maxCandidates bounds the XML files that are read to find a raw file's own.
	maxCandidates = 1000
)

func sniff(_ context.Context, in formats.Input, head []byte) formats.Match {
	_, ext := frames.Split(in.Base)
	var text string
	if frames.StartsWith(head, "<") {
		text = frames.Text(head)
	}
	switch {
	case strings.Contains(text, "<raw_file"):
		return formats.Sure
	case ext == ".xml" && strings.Contains(text, "<scan_parameters"),
		ext == ".raw" && (rawName.MatchString(in.Base) || in.File.Size()%stride == 0):
		return formats.Likely
	}
	return formats.No
}

var rawName = regexp.MustCompile(`^(scan_x\d+_y|series_x)\d+\.`)

func open(ctx context.Context, env *formats.Env, in formats.Input) (formats.Dataset, error) {
	folder, err := frames.FolderOf(ctx, in.Place)
	if err != nil {
		return nil, err
	}
	find := fromXML
	if _, ext := frames.Split(in.Base); ext == ".raw" {
		find = fromRaw
	}
	acq, err := find(ctx, folder, in)
	if err != nil {
		return nil, err
	}
	set, err := frames.New(acq.raw, dtype.Float32, side, side)
	if err != nil {
		return nil, err
	}
	set.AddAll(acq.raw, 0, 0, footerSize)
	scan, err := acq.scan(set)
	if err != nil {
		return nil, err
	}
	return set.Array(env.Runtime, frames.Scan{Shape: scan}, attrs(acq.root))
}

type acquisition struct {
	xml, raw source.Source
	root     *frames.Element
}

// rawFile is the base of the path that the detector's computer wrote to.
func rawFile(root *frames.Element) string {
	name := root.Child("raw_file").Attr("filename")
	return name[strings.LastIndexAny(name, `/\`)+1:]
}

func fromXML(ctx context.Context, folder *frames.Folder, in formats.Input) (*acquisition, error) {
	root, err := frames.ReadXML(ctx, in.File)
	if err != nil {
		return nil, err
	}
	name := rawFile(root)
	if name == "" || name == "." || name == ".." {
		return nil, source.Unsupportedf(in.File, "it names no raw_file, so it is not an EMPAD acquisition")
	}
	stem, ext := frames.Split(name)
	raw, err := folder.Companion(ctx, stem, ext)
	return &acquisition{in.File, raw, root}, err
}

func fromRaw(ctx context.Context, folder *frames.Folder, in formats.Input) (*acquisition, error) {
	names := folder.Ending(".xml")
	for _, name := range names[:min(len(names), maxCandidates)] {
		file, err := folder.Open(ctx, name)
		if err != nil {
			return nil, err
		}
		switch root, err := frames.ReadXML(ctx, file); {
		case errors.Is(err, fault.ErrDamaged), errors.Is(err, fault.ErrUnsupported): // It may be anything else.
		case err != nil:
			return nil, err
		case strings.EqualFold(rawFile(root), in.Base):
			return &acquisition{file, in.File, root}, nil
		}
	}
	return nil, source.Unsupportedf(in.File, "no EMPAD XML file beside it names it; without one, EMPAD frames mount with "+
		"--format raw --raw-dtype float32 --sig-shape 128,128 --frame-footer 1024")
}

// scan returns the declared shape. The XML has the sizes of both modes, and early
// versions of the software also wrote pix_y and pix_x. Only the raw file's name
// says which was taken. Where it does not, the count of frames stored decides.
func (a *acquisition) scan(set *frames.Set) ([]int64, error) {
	switch kind := strings.TrimSpace(a.root.Child("type").Text); kind {
	case "series":
		n, err := frames.Count(a.xml, "count", a.root.Child("count").Text)
		return []int64{n}, err
	case "scan", "":
	default:
		return nil, source.Unsupportedf(a.xml, "its type is %.40q; arrayfs reads scan and series", kind)
	}
	acquire, err := a.resolution("acquire")
	search, _ := a.resolution("search") // Both are nil where they are absent.
	pix, _ := a.lengths(a.root, "pix")
	named := namedSizes(rawFile(a.root))
	for _, sizes := range [][]int64{acquire, search, pix} {
		if sizes != nil && (slices.Equal(sizes, named) || named == nil && sizes[0]*sizes[1] == set.Count()) {
			return sizes, nil
		}
	}
	if err == nil && named != nil {
		set.Warn(fmt.Errorf("%s: it declares a scan of %s, but the raw file's name says %s; if that is right, pass it as --nav-shape",
			a.xml.Name(), pyliteral.Tuple(acquire), pyliteral.Tuple(named)))
	}
	return acquire, err
}

var sizesInName = regexp.MustCompile(`(?i)(?:^|_)x(\d{1,9})_y(\d{1,9})(?:\D|$)`)

// namedSizes returns the y and x of a name such as scan_x16_y8.raw, or nil.
func namedSizes(name string) []int64 {
	match := sizesInName.FindStringSubmatch(name)
	if match == nil {
		return nil
	}
	x, _ := strconv.ParseInt(match[1], 10, 64) // Nine digits fit.
	y, _ := strconv.ParseInt(match[2], 10, 64)
	return []int64{y, x}
}

func (a *acquisition) resolution(mode string) ([]int64, error) {
	for _, e := range a.root.Children {
		if e.XMLName.Local == "scan_parameters" && e.Attr("mode") == mode {
			return a.lengths(&e, "scan_resolution")
		}
	}
	return nil, fault.Damagedf("%s: it has no scan_parameters of mode %q", a.xml.Name(), mode)
}

// lengths reads the children NAME_y and NAME_x.
func (a *acquisition) lengths(e *frames.Element, name string) ([]int64, error) {
	y, errY := frames.Count(a.xml, name+"_y", e.Child(name+"_y").Text)
	x, errX := frames.Count(a.xml, name+"_x", e.Child(name+"_x").Text)
	if err := cmp.Or(errY, errX); err != nil {
		return nil, err
	}
	return []int64{y, x}, nil
}

// attrs shows an element's attributes and children. One with a mode has that in its key.
func attrs(e *frames.Element) value.Object {
	object := value.Object{}
	for _, attr := range e.Attrs {
		object = object.With(attr.Name.Local, frames.Fact(attr.Value))
	}
	for _, child := range e.Children {
		key := strings.TrimSuffix(child.XMLName.Local+"_"+child.Attr("mode"), "_")
		if len(child.Children)+len(child.Attrs) == 0 {
			object = object.With(key, frames.Fact(child.Text))
		} else if text := strings.TrimSpace(child.Text); text != "" {
			object = object.With(key, attrs(&child).With("value", frames.Fact(text)))
		} else {
			object = object.With(key, attrs(&child))
		}
	}
	return object
}
