package node

import (
	"io/fs"
	"time"
)

// An Exportable is a part of a tree as it is copied out: a dataset in it lists
// each of its values once. Its files are io.ReaderAt, and their status is Versioned.
type Exportable interface {
	fs.ReadLinkFS
	// Uses reports whether writing to a local path would change what the tree is made of.
	Uses(local string) bool
	// Holds reports whether a local path lies in a folder that the part shows as it is.
	Holds(local string) bool
	// Version differs whenever a source that opening has read does. It is "" if that cannot be told.
	Version() string
	// ChangedSince covers the local files that are read only later, and so may take long.
	ChangedSince(then time.Time) bool
	// Incomplete says why the directories that were opened so far lack something, or is nil.
	Incomplete() error
}

// Versioned is the status of a file that may change while its tree's Version does not.
type Versioned interface {
	// Version then differs. It is "" if that cannot be told.
	Version() string
}
