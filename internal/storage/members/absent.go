package members

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/index"
)

// LeaveOut reports a member that the table will not hold, and why.
func (b *Builder) LeaveOut(stored []byte, why string) {
	b.warnf("%.200q is left out: %s", stored, why)
	if len(stored) > MaxPath {
		b.summary.Partial = true
		return
	}
	// Its directories count too, since it may have been all that they hold.
	clean := strings.TrimPrefix(path.Clean("/"+string(stored)), "/")
	for ; clean != "." && clean != ""; clean = path.Dir(clean) {
		b.table.leftOut = index.Append(b.scratch, b.table.leftOut, xxhash.Sum64String(clean))
	}
}

// ProveAbsent takes the path of a name that a directory of the table lacks, and
// fails if the archive may hold it all the same. Such a name must not pass for
// absent, or a lost chunk would read as its fill value.
func (x *Index) ProveAbsent(ctx context.Context, path string) error {
	switch {
	case x.Damaged():
		return fault.Damagedf("%s: %q may be in the part that is damaged; fetch or copy it again", x.Source.Name(), path)
	case x.Partial:
		return fault.Unsupportedf("%s: %q may be in the part that is not read; see the archive's warnings", x.Source.Name(), path)
	case x.LeftOut == 0:
		return nil
	}
	t, err := x.Table(ctx)
	if err != nil {
		return err
	}
	if _, found := slices.BinarySearch(t.leftOut, xxhash.Sum64String(path)); found {
		return fault.Unsupportedf("%s: %q is among the members that are left out; see the archive's warnings", x.Source.Name(), path)
	}
	return nil
}
