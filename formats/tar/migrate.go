package tar

import (
	"cmp"
	"slices"

	"github.com/arrayfs/arrayfs/internal/storage/members"
)

// knownMembers are those that an index of the first release describes in full.
// A scan takes them from there and reads only what lies between and after them.
// That is where such an index has lost members: to a later one of the same name,
// to an end marker, or to a failed read that it took for damage.
type knownMembers struct {
	table   *members.Table
	entries []uint32 // those that the scan has yet to pass, in stored order
}

func knownIn(t *members.Table) knownMembers {
	k := knownMembers{table: t}
	if t == nil {
		return k
	}
	for i := range uint32(t.Len()) {
		if e := t.Entry(i); e.Type == members.Regular && e.Flags == 0 && e.Method != sparse && !e.EverLinked() && e.Stored >= blockSize {
			k.entries = append(k.entries, i)
		}
	}
	slices.SortFunc(k.entries, func(i, j uint32) int { return cmp.Compare(t.Entry(i).Offset, t.Entry(j).Offset) })
	return k
}

// takeKnown adds the next member without reading it, if it is known.
func (s *scanner) takeKnown() bool {
	for k := &s.known; len(k.entries) > 0; {
		i := k.entries[0]
		e := k.table.Entry(i)
		start := e.Offset - e.Stored
		if start > s.off {
			break
		}
		k.entries = k.entries[1:]
		if start == s.off && e.Size <= maxOffset-e.Offset {
			s.builder.Add([]byte(k.table.Path(i)), *e, nil)
			s.off = e.Offset + wholeBlocks(e.Size)
			return true
		}
	}
	return false
}
