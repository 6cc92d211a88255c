package b2frame

import "testing"

// The first is what NumPy prints for such a type, and the second its descr.
func TestAStructureWithGapsKeepsThem(t *testing.T) {
	got, err := paddedStruct("{'names': ['a', 'b'], 'formats': ['u1', ('<f4', (2,))], 'offsets': [0, 4], 'itemsize': 16}")
	if want := "[('a', '|u1'), ('', '|V3'), ('b', '<f4', (2,)), ('', '|V4')]"; err != nil || got.String() != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}
