package index

import (
	"os"
	"sync"

	"github.com/edsrzf/mmap-go"

	"github.com/arrayfs/arrayfs/internal/fault"
)

// maxMappings is a store's share of vm.max_map_count, which is 65,530.
const maxMappings = 24_000

// mappings are those of one store. They stay until it is closed, so that nodes
// can point into them without counting.
type mappings struct {
	sync.Mutex
	sections  map[uint64][][]byte // by their checksum
	files     []mmap.MMap
	scratches sync.Map // of each *Scratch that has mappings
}

// find returns sections that are mapped already, and whether another file may be.
func (m *mappings) find(sum uint64) (sections [][]byte, room bool) {
	m.Lock()
	defer m.Unlock()
	return m.sections[sum], len(m.files) < maxMappings
}

func (m *mappings) add(file *os.File, h head) (sections [][]byte, ok bool) {
	data, err := mmap.Map(file, mmap.RDONLY, 0)
	if err != nil {
		return nil, false
	}
	err = fault.Guard(func() error {
		sections, ok = h.split(data)
		return nil
	})
	if err != nil || !ok {
		_ = data.Unmap()
		return nil, false
	}
	m.Lock()
	defer m.Unlock()
	if m.sections == nil {
		m.sections = map[uint64][][]byte{}
	}
	m.sections[h.sum], m.files = sections, append(m.files, data)
	return sections, true
}

// Close unmaps every index. Nothing may point into their sections afterwards.
func (s *Store) Close() {
	m := &s.mappings
	m.Lock()
	defer m.Unlock()
	for _, data := range m.files {
		_ = data.Unmap() // It fails only for what is not mapped.
	}
	m.sections, m.files = nil, nil
	for scratch := range m.scratches.Range {
		scratch.(*Scratch).free()
	}
}
