// Package all lists every format that arrayfs reads.
package all

import "github.com/arrayfs/arrayfs/formats"

// Formats is every format. Of equal matches the first wins.
var Formats []*formats.Format
