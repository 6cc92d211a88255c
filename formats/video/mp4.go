package video

import (
	"bytes"
	"context"
	"encoding/binary"
	"math"
	"math/big"
	"strconv"

	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Starting ffprobe takes as long as decoding a short clip (the benchmark
// fields.short_clips), and it reads all of a long one. So the commonest kind of
// clip is probed from its own tables (ISO/IEC 14496-12): one upright track of
// H.264, with every frame shown. Whatever is unusual or wrong is left to ffprobe.

const (
	// maxMovie bounds the box of tables, which is about three hours at 60 frames a second.
	maxMovie = 16 << 20
	maxBoxes = 64
	// upright is the matrix that changes nothing.
	upright = "\x00\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00" +
		"\x00\x00\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00" +
		"\x00\x00\x00\x00\x00\x00\x00\x00\x40\x00\x00\x00"
)

// probeMP4 gives what runProbe would, or nil if the clip is not of that kind.
func probeMP4(ctx context.Context, src source.Source) (*probe, error) {
	movie, err := readMovie(ctx, src)
	if movie == nil {
		return nil, err
	}
	var t track
	if !t.parse(movie) || !t.placeSamples(src.Size()) || !t.timeSamples() {
		return nil, nil
	}
	start, err := source.Read(ctx, src, t.firstAt, min(t.firstSize, maxPreamble))
	if err != nil || !t.coding.startsWith(start) {
		return nil, err
	}
	return &t.probe, nil
}

// readMovie returns the content of the box moov, or nil unless there is one and no fragment.
func readMovie(ctx context.Context, src source.Source) (movie box, err error) {
	var at int64
	for range maxBoxes {
		if at == src.Size() {
			return movie, nil
		}
		head, err := source.Read(ctx, src, at, min(16, src.Size()-at))
		if err != nil || len(head) < 8 {
			return nil, err
		}
		size, kind, headSize := box(head).number(0, 4), string(head[4:8]), int64(8)
		if size == 1 {
			size, headSize = box(head).number(8, 8), 16
		}
		switch {
		case size < headSize || size > src.Size()-at || kind == "moof" || kind == "moov" && (movie != nil || size > maxMovie):
			return nil, nil
		case kind == "moov":
			if movie, err = source.Read(ctx, src, at+headSize, size-headSize); err != nil {
				return nil, err
			}
		}
		at += size
	}
	return nil, nil
}

// A box is the bytes after a size and a type. Most start with a version (1) and flags (3).
type box []byte

// from returns the bytes from an offset on, if there are any.
func (b box) from(at int) box { return b[min(at, len(b)):] }

// number reads a big-endian field, and gives -1 for one that is missing.
func (b box) number(at, size int) (n int64) {
	if at+size > len(b) {
		return -1
	}
	for _, next := range b[at : at+size] {
		n = n<<8 | int64(next)
	}
	return n
}

// timeSize is the length of the times in a box.
func (b box) timeSize() int {
	if b.number(0, 1) == 1 {
		return 8
	}
	return 4
}

// rows returns the words of a table that follows the version and a count, or nil if they do not fill the box.
func (b box) rows(width int) []uint32 {
	count, data := b.number(4, 4), b.from(8)
	if count*int64(4*width) != int64(len(data)) {
		return nil
	}
	words := make([]uint32, len(data)/4)
	for i := range words {
		words[i] = binary.BigEndian.Uint32(data[4*i:])
	}
	return words
}

// boxes holds the children of a box by their types.
type boxes map[string][]box

// children gives nil unless they fill the box.
func (b box) children() boxes {
	all := boxes{}
	for count := 0; len(b) > 0; count++ {
		size := b.number(0, 4)
		if size < 8 || size > int64(len(b)) || count == maxBoxes {
			return nil
		}
		kind := string(b[4:8])
		all[kind], b = append(all[kind], b[8:size]), b[size:]
	}
	return all
}

// one returns the child of a type, or nil unless there is just one.
func (all boxes) one(kind string) box {
	if len(all[kind]) != 1 {
		return nil
	}
	return all[kind][0]
}

// only reports whether there are no other types than these, and none twice.
func (all boxes) only(kinds ...string) bool {
	known := 0
	for _, kind := range kinds {
		if len(all[kind]) == 1 {
			known++
		}
	}
	return known == len(all)
}

// A track is a probe in the making. Its methods report whether the clip is still of the usual kind.
type track struct {
	probe
	coding avcCoding
	tables boxes
	// timescale is the ticks in a second.
	timescale int64
	// An edit shows the ticks from start up to end, and moves start to 0.
	edited     bool
	start, end int64
}

func (t *track) parse(moov box) bool {
	movie := moov.children()
	var video, media boxes
	for _, each := range movie["trak"] {
		trak := each.children()
		switch mdia := trak.one("mdia").children(); {
		case mdia.one("hdlr") == nil || trak["tref"] != nil: // A reference can make a track the pictures of chapters.
			return false
		case !bytes.HasPrefix(mdia.one("hdlr").from(8), []byte("vide")):
		case video != nil:
			return false
		default:
			video, media = trak, mdia
		}
	}
	mvhd, tkhd, mdhd, info := movie.one("mvhd"), video.one("tkhd"), media.one("mdhd"), media.one("minf").children()
	t.tables, t.timescale = info.one("stbl").children(), mdhd.number(4+2*mdhd.timeSize(), 4)
	references := info.one("dinf").children().one("dref")
	inThisFile := references.number(4, 4) == 1 && references.number(16, 4) == 1
	return movie["mvex"] == nil && inThisFile && t.timescale > 0 && t.timescale <= math.MaxInt32 &&
		bytes.HasPrefix(mvhd.from(24+3*mvhd.timeSize()), []byte(upright)) && bytes.HasPrefix(tkhd.from(28+3*tkhd.timeSize()), []byte(upright)) &&
		video.only("tkhd", "edts", "mdia", "udta") && t.tables.only("stsd", "stts", "ctts", "stss", "sdtp", "stsc", "stsz", "stco", "co64") &&
		(video["edts"] == nil || t.parseEdit(video.one("edts").children().one("elst"), mvhd.number(4+2*mvhd.timeSize(), 4))) &&
		t.parseDescription(t.tables.one("stsd"))
}

// parseEdit reads a list of one edit: its length in the movie's ticks, its start in the track's, and its speed.
func (t *track) parseEdit(elst box, movieTimescale int64) bool {
	const normalSpeed = 1 << 16
	size := elst.timeSize()
	length, start := elst.number(8, size), elst.number(8+size, size)
	if elst.number(4, 4) != 1 || elst.number(8+2*size, 4) != normalSpeed || min(length, start, movieTimescale-1) < 0 || max(length, start, movieTimescale) > math.MaxInt32 {
		return false
	}
	t.edited, t.start, t.end = true, start, start+length*t.timescale/movieTimescale
	return true
}

// parseDescription reads a list of one entry, which has its size at offset 24 and boxes from 78 on.
func (t *track) parseDescription(stsd box) (ok bool) {
	entries := stsd.from(8).children()
	entry := entries.one("avc1")
	parts := entry.from(78).children()
	if t.coding, ok = parseAVC(parts.one("avcC")); !ok {
		return false
	}
	t.fields = map[string]string{
		"codec_name": "h264", "pix_fmt": "yuv420p", "time_base": "1/" + strconv.FormatInt(t.timescale, 10),
		"width": strconv.FormatInt(t.coding.width, 10), "height": strconv.FormatInt(t.coding.height, 10),
	}
	return stsd.number(4, 4) == 1 && entries.only("avc1") && parts.only("avcC", "pasp", "btrt", "colr") &&
		entry.number(24, 2) == t.coding.width && entry.number(26, 2) == t.coding.height
}

// placeSamples makes a packet of each sample, if all lie in the file. Samples follow each other in chunks,
// and a run of chunks is its first one, counted from 1, the samples in each, and their description.
func (t *track) placeSamples(fileSize int64) bool {
	stsz := t.tables.one("stsz")
	sizes, runs := stsz.from(4).rows(1), t.tables.one("stsc").rows(3)
	chunks, width := t.tables.one("stco").rows(1), 1
	if t.tables["stco"] == nil {
		chunks, width = t.tables.one("co64").rows(2), 2
	}
	if stsz.number(4, 4) != 0 || len(sizes) == 0 || len(runs) == 0 || runs[0] != 1 {
		return false
	}
	t.packets, t.firstSize = make([]packet, len(sizes)), int64(sizes[0])
	for chunk := uint32(1); len(chunks) > 0; chunk, chunks = chunk+1, chunks[width:] {
		var at int64
		for _, word := range chunks[:width] {
			at = at<<32 | int64(word)
		}
		if chunk == 1 {
			t.firstAt = at
		} else if len(runs) > 3 && runs[3] == chunk {
			runs = runs[3:]
		}
		if at < 0 || runs[1] == 0 || int64(runs[1]) > int64(len(sizes)) || runs[2] != 1 {
			return false
		}
		for _, size := range sizes[:runs[1]] {
			if size == 0 || int64(size) > fileSize-at {
				return false
			}
			at += int64(size)
		}
		sizes = sizes[runs[1]:]
	}
	return len(sizes) == 0 && len(runs) == 3
}

// eachSample visits the samples with their values in a table of runs, each a count and a value that is not negative.
func (t *track) eachSample(table box, visit func(p *packet, value int64)) bool {
	packets := t.packets
	for runs := table.rows(2); len(runs) > 0; runs = runs[2:] {
		if runs[0] == 0 || int64(runs[0]) > int64(len(packets)) || runs[1] > math.MaxInt32 {
			return false
		}
		for i := range runs[0] {
			visit(&packets[i], int64(runs[1]))
		}
		packets = packets[runs[0]:]
	}
	return len(packets) == 0
}

// timeSamples sets the packets' timestamps and flags, and the rate.
func (t *track) timeSamples() bool {
	var total, last int64
	shortest, count := int64(math.MaxInt64), int64(len(t.packets))
	ok := t.eachSample(t.tables.one("stts"), func(p *packet, duration int64) {
		*p = packet{pts: total - t.start, dts: total - t.start, key: t.tables["stss"] == nil}
		total, last, shortest = total+duration, duration, min(shortest, duration)
	})
	if t.tables["ctts"] != nil {
		ok = ok && t.eachSample(t.tables.one("ctts"), func(p *packet, delay int64) { p.pts += delay })
	}
	if !ok || shortest == 0 || last/5 > total/count { // Some versions of ffmpeg shorten a long last frame.
		return false
	}
	for _, number := range t.tables.one("stss").rows(1) {
		if number == 0 || int64(number) > count {
			return false
		}
		t.packets[number-1].key = true
	}
	rate := big.NewRat(count*t.timescale, total)
	t.fields["avg_frame_rate"] = rate.String()
	stamps := t.stamps()
	if stamps == nil || max(rate.Num().Int64(), rate.Denom().Int64()) > math.MaxInt32 {
		return false
	}
	// Only ffprobe knows whether frames are reordered in a container that does not say so.
	reordered := false
	for i, p := range t.packets {
		reordered = reordered || p.pts != stamps[i]
	}
	return (reordered || t.coding.inOrder) && (!t.edited || stamps[0] == 0 && stamps[count-1] < t.end-t.start)
}
