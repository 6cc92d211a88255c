package fs

import "testing"

func TestALongPassIsDroppedFarBehindUntilItIsReadAgain(t *testing.T) {
	const budget, size = 128 << 20, 1<<20 - blockSize
	var pass trail
	prefetch := func(slot uint32) []candidate { return pass.add([]candidate{{slot: slot, size: size}}, budget) }
	for slot := uint32(1); slot <= 1000; slot++ {
		// The first 128 files stay, and so do the latest 64.
		old := prefetch(slot)
		if due := slot > 128+64; due && (len(old) != 1 || old[0].slot != slot-64) || !due && old != nil {
			t.Fatalf("file %d drops %v", slot, old)
		}
		pass.noteRead(slot)
	}
	pass.noteRead(129)
	for slot := uint32(130); slot <= 1000; slot++ {
		if old := prefetch(slot); old != nil {
			t.Fatalf("in the second pass, file %d drops %v", slot, old)
		}
	}
}
