package jpeg

import "math"

// weights turn R, G and B into Y, Cb and Cr (JFIF), in units of 2^-15. The fourth pads a row for the vector loop.
var weights = [3][4]int16{{9798, 19235, 3735}, {-5529, -10855, 16384}, {16384, -13720, -2664}}

// convertFrom is convert for the pixels from an even x on.
func convertFrom(x int, luma, blue, red []int32, upper, lower []byte) {
	weigh := func(w *[4]int16, p []byte) int32 {
		return int32(w[0])*int32(p[0]) + int32(w[1])*int32(p[1]) + int32(w[2])*int32(p[2])
	}
	for stride := len(luma) / 2; x < stride; x += 2 {
		var cb, cr int32
		for y, line := range [...][]byte{upper, lower} {
			for at := x; at < x+2; at++ {
				pixel := line[min(3*at, len(line)-3):][:3]
				luma[y*stride+at] = (weigh(&weights[0], pixel)+1<<14)>>15 - 128
				cb, cr = cb+weigh(&weights[1], pixel), cr+weigh(&weights[2], pixel)
			}
		}
		blue[x/2], red[x/2] = (cb+1<<16-1)>>17, (cr+1<<16-1)>>17
	}
}

// portableTransform rounds each product and adds in the order of the vector loop, so both give the same file.
func portableTransform(dst *[64]int32, plane []int32, stride int, scales *[64]float32) (nonzero uint64) {
	var block [64]float32
	for i := range block {
		block[i] = float32(plane[i/8*stride+i%8])
	}
	block = multiply(&cosines[0], &block)
	for i, v := range multiply(&block, &cosines[1]) {
		if dst[i] = int32(math.RoundToEven(float64(v * scales[i]))); dst[i] != 0 {
			nonzero |= 1 << i
		}
	}
	return nonzero
}

func multiply(a, b *[64]float32) (product [64]float32) {
	for y := range 8 {
		row := (*[8]float32)(a[8*y:])
		for x := range 8 {
			product[8*y+x] = float32(row[0]*b[x]) + float32(row[1]*b[8+x]) + float32(row[2]*b[16+x]) + float32(row[3]*b[24+x]) +
				float32(row[4]*b[32+x]) + float32(row[5]*b[40+x]) + float32(row[6]*b[48+x]) + float32(row[7]*b[56+x])
		}
	}
	return product
}
