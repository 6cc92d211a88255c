package jpegcodec

import "github.com/arrayfs/arrayfs/formats/internal/raster"

// The inverse DCT is that of Loeffler, Ligtenberg and Moschytz, with constants
// of 13 bits and 2 extra bits between the passes. That rounds as libjpeg does.
const (
	constantBits, passBits = 13, 2
	columnShift, rowShift  = constantBits - passBits, constantBits + passBits + 3
)

// inverseDCT writes 8 rows of 8 samples to dst.
func inverseDCT(dst []byte, stride int, b *block, quant *[blockSize]uint16) {
	var rows [8][8]int32
	for x := range 8 {
		at := func(y int) int32 { return int32(b[8*y+x]) * int32(quant[8*y+x]) }
		r := &rows
		if b[8+x]|b[16+x]|b[24+x]|b[32+x]|b[40+x]|b[48+x]|b[56+x] == 0 {
			v := at(0) << passBits
			r[0][x], r[1][x], r[2][x], r[3][x], r[4][x], r[5][x], r[6][x], r[7][x] = v, v, v, v, v, v, v, v
			continue
		}
		e0, e1, e2, e3 := evenPart(at(0), at(2), at(4), at(6), 1<<(columnShift-1))
		o0, o1, o2, o3 := oddPart(at(1), at(3), at(5), at(7))
		r[0][x], r[1][x], r[2][x], r[3][x] = (e0+o0)>>columnShift, (e1+o1)>>columnShift, (e2+o2)>>columnShift, (e3+o3)>>columnShift
		r[7][x], r[6][x], r[5][x], r[4][x] = (e0-o0)>>columnShift, (e1-o1)>>columnShift, (e2-o2)>>columnShift, (e3-o3)>>columnShift
	}
	for y := range rows {
		r, out := &rows[y], dst[y*stride:][:8]
		e0, e1, e2, e3 := evenPart(r[0], r[2], r[4], r[6], 128<<rowShift+1<<(rowShift-1))
		o0, o1, o2, o3 := oddPart(r[1], r[3], r[5], r[7])
		out[0], out[1], out[2], out[3] = sample(e0+o0), sample(e1+o1), sample(e2+o2), sample(e3+o3)
		out[7], out[6], out[5], out[4] = sample(e0-o0), sample(e1-o1), sample(e2-o2), sample(e3-o3)
	}
}

func sample(v int32) byte { return raster.Clamp(v >> rowShift) }

// evenPart is what the even frequencies add to outputs i and 7-i, plus bias.
func evenPart(f0, f2, f4, f6, bias int32) (e0, e1, e2, e3 int32) {
	sum, difference := (f0+f4)<<constantBits+bias, (f0-f4)<<constantBits+bias
	outer, inner := 10703*f2+4433*f6, 4433*f2-10704*f6
	return sum + outer, difference + inner, difference - inner, sum - outer
}

// oddPart is what the odd frequencies add to output i and take from 7-i.
func oddPart(f1, f3, f5, f7 int32) (o0, o1, o2, o3 int32) {
	return 11363*f1 + 9633*f3 + 6437*f5 + 2260*f7,
		9633*f1 - 2259*f3 - 11362*f5 - 6436*f7,
		6437*f1 - 11362*f3 + 2261*f5 + 9633*f7,
		2260*f1 - 6436*f3 + 9633*f5 - 11363*f7
}
