package samples

import (
	"math/bits"
	"strconv"

	"github.com/arrayfs/arrayfs/internal/fault"
)

// Shuffle puts the samples in an order that the seed and their count decide.
// That order is a promise to users, which docs/samples.md spells out: never change it.
func (v *View) Shuffle(argument string) (*View, error) {
	seed, err := strconv.ParseUint(argument, 10, 64)
	if err != nil {
		return nil, fault.Usagef("a seed is a whole number from 0 to 2^64-1, as in shuffle/7")
	}
	shuffled := v.then(newPermutation(seed, v.count), v.count)
	shuffled.shuffled = true
	return shuffled, nil
}

const (
	rounds = 12
	// minHalf keeps the network wide enough to mix a handful of samples evenly.
	minHalf = 4
)

// A permutation is a Feistel network over numbers of 2*half bits. Applying it
// until the result is below count (cycle walking) permutes just those numbers.
// It needs no table, and runs backward as fast as forward.
type permutation struct {
	count uint64
	half  int
	keys  [rounds]uint64
}

func newPermutation(seed uint64, count int64) *permutation {
	const golden = 0x9e3779b97f4a7c15
	p := &permutation{count: uint64(count), half: max(minHalf, (bits.Len64(uint64(max(count-1, 0)))+1)/2)}
	state := mix(seed) ^ p.count
	for i := range p.keys {
		state += golden
		p.keys[i] = mix(state)
	}
	return p
}

// mix is the finaliser of SplitMix64.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

func (p *permutation) at(position int64) int64 {
	x, mask := uint64(position), uint64(1)<<p.half-1
	for {
		left, right := x>>p.half, x&mask
		for _, key := range p.keys {
			left, right = right, left^mix(right^key)&mask
		}
		if x = left<<p.half | right; x < p.count {
			return int64(x)
		}
	}
}

func (p *permutation) find(outer int64) (int64, bool) {
	x, mask := uint64(outer), uint64(1)<<p.half-1
	for {
		left, right := x>>p.half, x&mask
		for i := rounds - 1; i >= 0; i-- {
			left, right = right^mix(left^p.keys[i])&mask, left
		}
		if x = left<<p.half | right; x < p.count {
			return int64(x), true
		}
	}
}
