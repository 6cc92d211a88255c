package jpeg

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/arrayfs/arrayfs/formats/internal/jpegcodec"
	"github.com/arrayfs/arrayfs/formats/internal/raster"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

const (
	app1, app2 = 0xE1, 0xE2
	// window holds the longest segment, and bounds the filler between two pictures.
	window = 1 << 16
)

var readers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, window) }}

// A scanner finds where pictures lie. No length says so: it has to follow the markers.
type scanner struct {
	src source.Source
	in  *bufio.Reader
	at  int64
	// These say what the segments so far hold: a camera's facts, a list of more
	// pictures (CIPA DC-007), and word that one of those is an HDR gain map.
	exif, multiPicture, gainMap bool
}

func newScanner(ctx context.Context, src source.Source) *scanner {
	in := readers.Get().(*bufio.Reader)
	in.Reset(source.NewReader(ctx, src))
	return &scanner{src: src, in: in}
}

func (s *scanner) release() {
	s.in.Reset(nil)
	readers.Put(s.in)
}

// isPhoto reports that what follows the first picture in another shape is only its previews and depth maps.
func (s *scanner) isPhoto() bool { return s.exif || s.multiPicture }

// skip passes over bytes that were peeked at.
func (s *scanner) skip(n int) {
	n, _ = s.in.Discard(n)
	s.at += int64(n)
}

// pictures returns all that have a header, and any damage after them.
func (s *scanner) pictures() (all []picture, err error) {
	if head, err := s.in.Peek(len(signature)); err == nil && string(head) != signature {
		return nil, source.Unsupportedf(s.src, "not a JPEG file")
	}
	for more := true; more; {
		if len(all) == raster.MaxPictures {
			return nil, raster.TooMany(s.src)
		}
		p, err := s.picture()
		if err = raster.Blame(s.src, fmt.Sprintf("offset %d: JPEG header", s.at), err); err != nil {
			if len(all) == 0 || !errors.Is(err, fault.ErrUnsupported) {
				return all, err
			}
			p.failure = err
		}
		all = append(all, p)
		if more, err = s.findPicture(); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// picture reads to the end of one. Damage after the start of its pixels is left to the decoder.
func (s *scanner) picture() (p picture, refusal error) {
	p.at = s.at
	for scanned := false; ; {
		marker, err := s.nextMarker(scanned)
		if err == nil && jpegcodec.HasSegment(marker) {
			err = s.segment(func(body []byte) {
				if s.note(marker, body); jpegcodec.StartsFrame(marker) && p.Channels == 0 {
					p.Picture, refusal = jpegcodec.Describe(marker, body)
					p.arithmetic = jpegcodec.IsArithmetic(marker)
				}
			})
		}
		p.size = s.at - p.at
		switch ended := marker == jpegcodec.EndOfImage || marker == jpegcodec.StartOfImage; {
		case errors.Is(err, io.EOF) && p.Channels > 0:
			p.size = s.src.Size() - p.at
			s.skip(window)
			return p, refusal
		case err != nil:
			return p, err
		case ended && scanned && p.Channels == 0:
			return p, errors.New("it has no frame header")
		case ended && scanned:
			return p, refusal
		}
		scanned = scanned || marker == jpegcodec.StartOfScan
	}
}

// nextMarker passes over coded data and the marker after it. It may leave a
// start of image unread, which follows a picture that lost its end.
func (s *scanner) nextMarker(leaveStart bool) (byte, error) {
	for {
		b, err := s.in.Peek(max(s.in.Buffered(), 2))
		if err != nil {
			return 0, err
		}
		i := 0
		for ; i+1 < len(b); i++ {
			next := bytes.IndexByte(b[i:len(b)-1], 0xFF)
			if next < 0 {
				break
			}
			if i += next; b[i+1] != 0 && b[i+1] != 0xFF {
				marker := b[i+1]
				if marker != jpegcodec.StartOfImage || !leaveStart {
					i += 2
				}
				s.skip(i)
				return marker, nil
			}
		}
		s.skip(len(b) - 1)
	}
}

func (s *scanner) segment(use func(body []byte)) error {
	b, err := s.in.Peek(2)
	if err == nil {
		b, err = s.in.Peek(max(int(b[0])<<8|int(b[1]), 2))
	}
	if err == nil {
		use(b[2:])
		s.skip(len(b))
	}
	return err
}

func (s *scanner) note(marker byte, body []byte) {
	switch {
	case marker == app1 && bytes.HasPrefix(body, []byte("Exif\x00")):
		s.exif = true
	case marker == app2 && bytes.HasPrefix(body, []byte("MPF\x00")):
		s.multiPicture = true
	case marker == app1 && bytes.Contains(body, []byte("hdrgm:Version")), marker == app2 && bytes.HasPrefix(body, []byte("urn:iso:std:iso:ts:21496")):
		s.gainMap = true
	}
}

// findPicture moves to the next picture, if there is one. Cameras append data
// of their own to a photo, so there only padding may come before it.
func (s *scanner) findPicture() (bool, error) {
	b, err := s.in.Peek(len(signature))
	if string(b) == signature {
		return true, nil
	} else if err == nil {
		b, err = s.in.Peek(window)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return false, err
	}
	filler, rest, found := bytes.Cut(b, []byte(signature))
	if !found {
		return string(b) == signature[:2], nil // It may be cut in its first marker.
	}
	padded := !slices.ContainsFunc(filler, func(b byte) bool { return b != 0 && b != 0xFF && !raster.IsSpace(b) })
	// Other data holds the signature by chance, but seldom before an application's segment or a table.
	likely := len(rest) > 0 && (rest[0]>>4 == 0xE || rest[0] == 0xDB || rest[0] == 0xFE)
	s.skip(len(filler))
	return padded || likely && (s.multiPicture || !s.exif), nil
}
