package audio

const (
	// lanes is how many sums a dot product keeps side by side.
	lanes = 8
	// Long products are added up in pieces, since the error of a float32 sum grows with its length.
	piece = 512
)

// A sweep moves the filters along one channel. Each result is the dot product of one
// phase's taps with as many samples. The next lies down phases on, and up phases make a sample.
type sweep struct {
	bank           []float32
	taps, up, down int64
	// The first result has this phase, and begins at the first sample.
	phase int64
	// There are count results, at least one, which lie stride apart.
	count, stride int64
}

func (s *sweep) run(out, in []float32) {
	if accelerated && s.taps <= piece {
		last := s.count - 1
		vectorSweep(s, out[:last*s.stride+1], in[:(s.phase+last*s.down)/s.up+s.taps])
		return
	}
	whole, rest := s.down/s.up, s.down%s.up
	from, phase := int64(0), s.phase
	for m := range s.count {
		out[m*s.stride] = dot(s.bank[phase*s.taps:][:s.taps], in[from:][:s.taps])
		if from, phase = from+whole, phase+rest; phase >= s.up {
			from, phase = from+1, phase-s.up
		}
	}
}

// dot takes slices of one length, a multiple of lanes.
func dot(a, b []float32) float32 {
	sum := 0.0
	for ; len(a) > piece; a, b = a[piece:], b[piece:] {
		sum += float64(shortDot(a[:piece], b))
	}
	return float32(sum + float64(shortDot(a, b)))
}

// shortDot rounds each product and adds in the order of the vector loop, so both give the same bits.
func shortDot(a, b []float32) float32 {
	if accelerated {
		var out [1]float32
		vectorSweep(&sweep{bank: a, taps: int64(len(a)), up: 1, count: 1}, out[:], b[:len(a)])
		return out[0]
	}
	var s [lanes]float32
	for ; len(a) > 0; a, b = a[lanes:], b[lanes:] {
		x, y := (*[lanes]float32)(a), (*[lanes]float32)(b)
		for i := range s {
			s[i] += float32(x[i] * y[i])
		}
	}
	return ((s[0] + s[4]) + (s[2] + s[6])) + ((s[1] + s[5]) + (s[3] + s[7]))
}
