package solid

import "github.com/arrayfs/arrayfs/internal/storage/members"

// NewEntry returns the entry of a member that has a Unix mode, or 0 for none.
func NewEntry(isDir bool, mode uint32, modTime int64) members.Entry {
	const unixType, unixSymlink = 0o170000, 0o120000
	e := members.Entry{Perm: 0o644, ModTime: modTime}
	if isDir {
		e.Type, e.Perm = members.Directory, 0o755
	} else if mode&unixType == unixSymlink {
		e.Type = members.Symlink
	}
	if mode != 0 {
		e.Perm = uint16(mode & 0o7777)
	}
	return e
}

// WindowsTime turns ticks of 100 ns since 1601, or 0 for no time, into an Entry.ModTime.
func WindowsTime(ticks uint64) int64 {
	const ticksPerSecond, secondsTo1970 = 10_000_000, 11_644_473_600
	if ticks == 0 {
		return 0
	}
	return members.Nanoseconds(int64(ticks/ticksPerSecond)-secondsTo1970, int64(ticks%ticksPerSecond)*100)
}
