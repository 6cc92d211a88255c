package tiff

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"golang.org/x/net/html/charset"

	"github.com/arrayfs/arrayfs/formats/internal/ifd"
	"github.com/arrayfs/arrayfs/internal/data/shapes"
)

// An omeDocument is what is needed of the XML on the first page of an OME-TIFF (the OME Data Model, 2016-06).
type omeDocument struct {
	UUID   string `xml:",attr"`
	Images []struct {
		Pixels      omePixels
		Annotations []struct {
			ID string `xml:",attr"`
		} `xml:"AnnotationRef"`
	} `xml:"Image"`
	Annotations []struct {
		ID     string    `xml:",attr"`
		Modulo omeModulo `xml:"Value>Modulo"`
	} `xml:"StructuredAnnotations>XMLAnnotation"`
}

type omePixels struct {
	DimensionOrder                    string `xml:",attr"`
	SizeX, SizeY, SizeZ, SizeC, SizeT int64  `xml:",attr"`
	// Others holds the physical sizes, which may be malformed without harm to the pixels.
	Others   []xml.Attr `xml:",any,attr"`
	TiffData []omeTiffData
}

// An omeTiffData places a run of pages, from the plane at FirstZ, FirstC and FirstT on.
type omeTiffData struct {
	IFD                    *int64 `xml:",attr"`
	PlaneCount, NumPlanes  int64  `xml:",attr"`
	FirstZ, FirstC, FirstT int64  `xml:",attr"`
	UUID                   string
}

// An omeModulo says that Z, C or T holds a second, faster axis, such as an angle or a lifetime.
type omeModulo struct {
	Along []struct {
		XMLName          xml.Name
		Start, End, Step float64    `xml:",attr"`
		Labels           []struct{} `xml:"Label"`
	} `xml:",any"`
}

var errOtherFiles = errors.New("it is one of several files of an OME-TIFF, and only its own pages are shown; join them with --stack or --concat")

// omeSeries returns a series for each image that the description places in this file.
func (doc *document) omeSeries() []*series {
	if !strings.HasSuffix(strings.TrimSpace(doc.description), "OME>") {
		return nil
	}
	all, err := doc.readOME()
	if errors.Is(err, errOtherFiles) {
		doc.warnings = append(doc.warnings, fmt.Errorf("%s: %w", doc.src.Name(), err))
	} else if err != nil {
		doc.warnings = append(doc.warnings, fmt.Errorf("%s: its pages are shown without their OME description: %.200s", doc.src.Name(), err.Error()))
	}
	return all
}

func (doc *document) readOME() (all []*series, err error) {
	var ome omeDocument
	decoder := xml.NewDecoder(strings.NewReader(doc.description))
	decoder.CharsetReader = charset.NewReaderLabel
	if err := decoder.Decode(&ome); err != nil {
		return nil, err
	}
	modulos := map[string]omeModulo{}
	for _, annotation := range ome.Annotations {
		modulos[annotation.ID] = annotation.Modulo
	}
	placer := omePlacer{pages: doc.pages, own: ome.UUID, budget: 2*int64(len(doc.pages)) + maxAbsent}
	for _, image := range ome.Images {
		s, err := placer.place(&image.Pixels)
		if err != nil {
			return nil, err
		} else if s == nil {
			continue
		}
		for _, annotation := range image.Annotations {
			s.split(modulos[annotation.ID])
		}
		s.ome, s.levels = image.Pixels.Others, s.subSeries()
		all = append(all, s)
	}
	if i := slices.IndexFunc(all, func(s *series) bool { return s.absent() != nil }); i >= 0 && !doc.pages[len(doc.pages)-1].lost {
		doc.warnings = append(doc.warnings, errors.New(all[i].absent().Error())) // An acquisition that was stopped is no damage.
	}
	return all, nil
}

type omePlacer struct {
	pages []*page
	// own is the file's UUID.
	own string
	// budget bounds the planes of all images, which a short description could multiply.
	budget int64
}

// place returns an image's series, or nil if it has no page.
func (o *omePlacer) place(image *omePixels) (*series, error) {
	for _, run := range image.TiffData {
		uuid := strings.TrimSpace(run.UUID)
		if o.own = cmp.Or(o.own, uuid); uuid != "" && uuid != o.own {
			return nil, errOtherFiles
		}
	}
	first := slices.IndexFunc(image.TiffData, func(run omeTiffData) bool { return len(o.pagesOf(run)) > 0 })
	if first < 0 {
		return nil, nil
	}
	model, order := o.pagesOf(image.TiffData[first])[0], []byte(strings.TrimPrefix(image.DimensionOrder, "XY"))
	if string(slices.Sorted(slices.Values(order))) != "CTZ" {
		return nil, fmt.Errorf("the DimensionOrder %q is not known", image.DimensionOrder)
	}
	slices.Reverse(order)
	sizes := map[byte]int64{'Z': image.SizeZ, 'C': max(image.SizeC/int64(model.Channels), 1), 'T': image.SizeT}
	lead := []int64{sizes[order[0]], sizes[order[1]], sizes[order[2]]}
	count, ok := shapes.ProductUpTo(min(o.budget, ifd.MaxPages), lead...)
	if !ok || count == 0 || image.SizeX != int64(model.Width) || image.SizeY != int64(model.Height) {
		return nil, fmt.Errorf("an image of %d x %d x %d planes of %d x %d does not fit them", lead[0], lead[1], lead[2], image.SizeY, image.SizeX)
	}
	o.budget -= count
	pages, placed := make([]*page, count), int64(0)
	for _, run := range image.TiffData {
		starts, plane := map[byte]int64{'Z': run.FirstZ, 'C': run.FirstC, 'T': run.FirstT}, int64(0)
		for axis, letter := range order {
			if starts[letter] < 0 || starts[letter] >= lead[axis] { // ImageJ keeps the planes that it crops away.
				plane = count
				break
			}
			plane = plane*lead[axis] + starts[letter]
		}
		if placed += int64(copy(pages[plane:], o.pagesOf(run))); placed > 4*count {
			return nil, errors.New("it places pages in the same planes again and again")
		}
	}
	if !allAlike(pages) || model.count > 1 {
		return nil, errors.New("the pages of an image differ in shape or type")
	}
	return newSeries(pages, lead, string(order)), nil
}

// pagesOf returns those of a run's pages that the file has.
func (o *omePlacer) pagesOf(run omeTiffData) []*page {
	first, count := int64(0), cmp.Or(run.PlaneCount, run.NumPlanes)
	if run.IFD != nil {
		first, count = *run.IFD, cmp.Or(count, 1)
	}
	if first < 0 || first >= int64(len(o.pages)) || count < 0 {
		return nil
	}
	return o.pages[first:][:min(cmp.Or(count, math.MaxInt64), int64(len(o.pages))-first)]
}

// split parts the axes that hold a second one.
func (s *series) split(modulo omeModulo) {
	for _, along := range modulo.Along {
		letter, ok := strings.CutPrefix(along.XMLName.Local, "ModuloAlong")
		axis, size := strings.Index(s.letters, letter), int64(len(along.Labels))
		if steps := math.Floor((along.End-along.Start)/cmp.Or(along.Step, 1)+0.5) + 1; size == 0 && steps >= 1 && steps <= ifd.MaxPages {
			size = int64(steps)
		}
		switch {
		case !ok || len(letter) != 1 || !strings.ContainsAny(letter, "ZCT") || axis < 0 || size < 2 || s.shape[axis]%size != 0:
		case s.shape[axis] == size:
			s.letters = s.letters[:axis] + "Q" + s.letters[axis+1:]
		default:
			s.shape = slices.Replace(s.shape, axis, axis+1, s.shape[axis]/size, size)
			s.letters = s.letters[:axis+1] + "Q" + s.letters[axis+1:]
		}
	}
}
