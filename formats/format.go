// Package formats recognises a source and describes it as a Dataset. It knows
// nothing of paths in the tree. Each format has a folder here,
// and package all lists them. Start at Format and Env.Open.
//
// Datasets are safe for concurrent use and need no closing.
//
// This package is for packages datasets and nodes. It is built on internal types, and
// may change in any release. To read a dataset from a Go program, use nodes.
package formats

import (
	"context"

	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// A Format is one kind of container.
type Format struct {
	// Name is what --format takes and info.json shows.
	Name string
	// Extensions are the usual endings of its names, in lower case with the
	// dot. They break ties, and tell a mirrored directory what to list a ".d" for.
	Extensions []string
	// Leaf marks a format, such as a picture, that is not listed with a ".d".
	Leaf bool
	// Text marks a table of text. Such a file often describes the data that it lies beside, so it
	// is no shard among files of other formats, and nobody opens it unasked.
	Text bool
	// Flat marks a format that takes the names in a zip file as they are, and not
	// as paths. Open then finds every member at the top of Dir.
	Flat bool
	// Scans marks a format whose Open reads a Sequential source through before it asks
	// for its size. For any other, a compressed stream is measured first.
	Scans bool
	// Footer marks a format whose Open reads only the end of a file. A remote file
	// that is named as one has its two ends fetched together, and nothing between.
	Footer bool
	// Bundles marks the archive format whose content is offered to formats of directories.
	Bundles bool
	// Split marks an archive whose bytes may be cut into numbered files, such as x.tar.aa and x.7z.001.
	Split bool
	// Volumes is set where the format also has its own way to split an archive. Open joins those.
	Volumes *Volumes
	// Sniff judges a file by head, its first HeadSize bytes or all it has. It
	// reads more only once head fits. It is nil for a format of directories.
	Sniff func(ctx context.Context, in Input, head []byte) Match
	// SniffDir judges a directory, or the content of a zip file, with a few
	// lookups. It is nil for a format of files.
	SniffDir func(ctx context.Context, in Input) Match
	// Open describes the input and decodes no payload. It checks all it reads,
	// since --format calls it with no sniff.
	Open func(ctx context.Context, env *Env, in Input) (Dataset, error)
}

// HeadSize is how much of a file Sniff is given.
const HeadSize = 4096

// A Match is how well an input fits a format.
type Match int

const (
	// No rules the format out.
	No Match = iota
	// IfNamed fits only under one of the format's extensions: it has no magic.
	IfNamed
	// Likely fits by content, unless another format is sure.
	Likely
	// Sure has seen the format's magic or checksum.
	Sure
)

// An Input is the file or directory to open.
type Input struct {
	source.Place
	// Zipped is set where Dir is the content of a zip file, which Base names.
	Zipped bool
	// NextPart is set where File was joined from numbered files. It is the name that one more would have.
	NextPart string
}
