package nifti

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/arrayfs/arrayfs/formats/internal/dense"
	"github.com/arrayfs/arrayfs/formats/internal/frames"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

// A file is a header (nifti1.h, nifti2.h), extensions, and from vox_offset the
// voxels, with the first axis varying fastest. The header begins with its own
// size, which gives the version and the byte order.
const size1, size2 = 348, 540

// A place is where one version keeps a field, and as what.
type place struct {
	offset int
	item   dtype.Type
}

// A field has count numbers, or that many bytes of text.
type field struct {
	name   string
	count  int
	v1, v2 place
}

var (
	u1, i2, i4, i8 = dtype.Uint8, dtype.Int16, dtype.Int32, dtype.Int64
	f4, f8         = dtype.Float32, dtype.Float64
	text           = dtype.Type{Kind: dtype.Bytes, Size: 1}
)

// layoutFields say where the voxels are. The array's own shape and type show them.
var layoutFields = []field{
	{"dim", 8, place{40, i2}, place{16, i8}},
	{"datatype", 1, place{70, i2}, place{12, i2}},
	{"vox_offset", 1, place{108, f4}, place{168, i8}},
}

// attrFields are the array's attributes.
var attrFields = []field{
	{"dim_info", 1, place{39, u1}, place{524, u1}},
	{"intent_p1", 1, place{56, f4}, place{80, f8}},
	{"intent_p2", 1, place{60, f4}, place{88, f8}},
	{"intent_p3", 1, place{64, f4}, place{96, f8}},
	{"intent_code", 1, place{68, i2}, place{504, i4}},
	{"intent_name", 16, place{328, text}, place{508, text}},
	{"pixdim", 8, place{76, f4}, place{104, f8}},
	{"xyzt_units", 1, place{123, u1}, place{500, i4}},
	{"toffset", 1, place{136, f4}, place{216, f8}},
	{"scl_slope", 1, place{112, f4}, place{176, f8}},
	{"scl_inter", 1, place{116, f4}, place{184, f8}},
	{"cal_max", 1, place{124, f4}, place{192, f8}},
	{"cal_min", 1, place{128, f4}, place{200, f8}},
	{"slice_code", 1, place{122, u1}, place{496, i4}},
	{"slice_start", 1, place{74, i2}, place{224, i8}},
	{"slice_end", 1, place{120, i2}, place{232, i8}},
	{"slice_duration", 1, place{132, f4}, place{208, f8}},
	{"descrip", 80, place{148, text}, place{240, text}},
	{"aux_file", 24, place{228, text}, place{320, text}},
	{"qform_code", 1, place{252, i2}, place{344, i4}},
	{"quatern_b", 1, place{256, f4}, place{352, f8}},
	{"quatern_c", 1, place{260, f4}, place{360, f8}},
	{"quatern_d", 1, place{264, f4}, place{368, f8}},
	{"qoffset_x", 1, place{268, f4}, place{376, f8}},
	{"qoffset_y", 1, place{272, f4}, place{384, f8}},
	{"qoffset_z", 1, place{276, f4}, place{392, f8}},
	{"sform_code", 1, place{254, i2}, place{348, i4}},
	{"srow_x", 4, place{280, f4}, place{400, f8}},
	{"srow_y", 4, place{296, f4}, place{432, f8}},
	{"srow_z", 4, place{312, f4}, place{464, f8}},
}

// spaceFields are those of attrFields that hold only for the voxels as they are stored.
var spaceFields = []string{
	"dim_info", "slice_code", "slice_start", "slice_end", "slice_duration",
	"qform_code", "quatern_b", "quatern_c", "quatern_d", "qoffset_x", "qoffset_y", "qoffset_z", "sform_code", "srow_x", "srow_y", "srow_z",
}

var types = map[value.Int]dtype.Type{
	2: dtype.Uint8, 4: dtype.Int16, 8: dtype.Int32, 16: dtype.Float32, 32: dtype.Complex64, 64: dtype.Float64,
	256: dtype.Int8, 512: dtype.Uint16, 768: dtype.Uint32, 1024: dtype.Int64, 1280: dtype.Uint64, 1792: dtype.Complex128,
	128: colour("RGB"), 2304: colour("RGBA"),
}

// colour returns the structure of bytes that nibabel gives for a coloured voxel.
func colour(channels string) dtype.Type {
	t := dtype.Type{Kind: dtype.Void, Size: len(channels)}
	for i, name := range channels {
		t.Fields = append(t.Fields, dtype.Field{Name: string(name), Type: dtype.Uint8, Offset: i})
	}
	return t
}

type header struct {
	bytes []byte
	big   bool
	// paired is set where the voxels are in a .img file beside the header.
	paired bool
}

// findHeader reports whether head begins with a whole header.
func findHeader(head []byte) (h header, ok bool) {
	for _, version := range []struct {
		size, magicAt  int
		single, paired string
	}{{size1, 344, "n+1\x00", "ni1\x00"}, {size2, 4, "n+2\x00", "ni2\x00"}} {
		if len(head) < version.size {
			continue
		}
		magic, big := string(head[version.magicAt:][:4]), binary.BigEndian.Uint32(head) == uint32(version.size)
		if dtype.Word(head[:4], big) == uint64(version.size) && (magic == version.single || magic == version.paired) {
			return header{bytes: head[:version.size], big: big, paired: magic == version.paired}, true
		}
	}
	return h, false
}

func (h header) values(fields []field) (values value.Object) {
	for _, f := range fields {
		at := f.v1
		if len(h.bytes) == size2 {
			at = f.v2
		}
		item, stored := at.item.WithOrder(h.big), h.bytes[at.offset:]
		switch {
		case item.Kind == dtype.Bytes:
			values = values.With(f.name, frames.Label(stored[:f.count]))
		case f.count == 1:
			values = values.With(f.name, item.Value(stored))
		default:
			values = values.With(f.name, item.Values(stored, []int64{int64(f.count)}))
		}
	}
	return values
}

// A layout says where the voxels lie.
type layout struct {
	item   dtype.Type
	shape  []int64 // in C order
	offset int64
}

func (h header) layout(src source.Source) (l layout, err error) {
	if check := string(h.bytes[8:12]); len(h.bytes) == size2 && check != "\r\n\x1a\n" && check != "\x00\x00\x00\x00" {
		return l, source.Damagedf(src, 8, "its line ends were converted as if it were text; copy it again as binary")
	}
	fields := h.values(layoutFields)
	code, _ := fields.Get("datatype").(value.Int)
	item, ok := types[code]
	if !ok {
		return l, source.Unsupportedf(src, "it has NIfTI datatype %d; arrayfs reads integers, RGB, RGBA, and real and complex floats of 32 or 64 bits", code)
	}
	l.item = item.WithOrder(h.big)
	dim, _ := fields.Get("dim").(value.List)
	rank, _ := dim[0].(value.Int)
	if rank < 1 || rank > 7 {
		return l, source.Damagedf(src, 0, "its header gives %d axes, where NIfTI has 1 to 7", rank)
	}
	h.mendSurface(dim[1 : 1+rank])
	if l.shape, ok = value.Lengths(dim[1 : 1+rank]); !ok {
		return l, source.Damagedf(src, 0, "its header gives the impossible dim %s", value.Append(nil, dim))
	}
	slices.Reverse(l.shape)

	l.offset = -1
	switch offset := fields.Get("vox_offset").(type) {
	case value.Int:
		l.offset = int64(offset)
	case value.Float:
		if math.Abs(float64(offset)) < dense.MaxBytes {
			l.offset = int64(offset)
		}
	}
	// Readers disagree on where the voxels are if the offset lies inside the header.
	if l.offset < 0 || l.offset > dense.MaxBytes || !h.paired && l.offset < int64(len(h.bytes))+4 {
		return l, source.Damagedf(src, 0, "its vox_offset of %v is not past the header", fields.Get("vox_offset"))
	}
	return l, nil
}

// mendSurface undoes, as nibabel does, FreeSurfer's two ways to store a surface
// with more vertices than NIfTI-1 can count.
func (h header) mendSurface(dim value.List) {
	const glminAt = 144
	begins := func(lengths ...int64) bool { return len(dim) >= 3 && slices.Equal(dim[:3], value.Ints(lengths)) }
	switch {
	case len(h.bytes) != size1:
	case begins(-1, 1, 1):
		if vertices := i4.WithOrder(h.big).Value(h.bytes[glminAt:]); vertices != value.Int(0) {
			dim[0] = vertices
		}
	case begins(27307, 1, 6):
		dim[0], dim[2] = value.Int(163842), value.Int(1)
	}
}

// units are the codes in xyzt_units, whose low three bits are of space and next three of the fourth axis.
var units = map[uint64]string{1: "m", 2: "mm", 3: "um", 8: "s", 16: "ms", 24: "us", 32: "Hz", 40: "ppm", 48: "rad/s"}

// axesOf returns t, z, y and x. Their place in space is left to the affine, which may turn them.
func axesOf(attrs value.Object) []tiles.Axis {
	code, _ := attrs.Get("xyzt_units").(value.Uint)
	if wide, ok := attrs.Get("xyzt_units").(value.Int); ok {
		code = value.Uint(wide)
	}
	pixdim, _ := attrs.Get("pixdim").(value.List)
	axis := func(name string, i int, unit string) tiles.Axis {
		step, _ := pixdim[i].(value.Float)
		if unit == "" && step == 1 { // It is what writers put where they know nothing.
			step = 0
		}
		return tiles.Axis{Name: name, Unit: unit, Scale: math.Abs(float64(step))}
	}
	space, fourth := units[uint64(code&7)], axis("t", 4, units[uint64(code&0x38)])
	if code&0x38 > 24 { // a spectrum
		fourth.Name = ""
	}
	start, _ := attrs.Get("toffset").(value.Float)
	fourth.Offset = float64(start)
	return []tiles.Axis{fourth, axis("z", 3, space), axis("y", 2, space), axis("x", 1, space)}
}
