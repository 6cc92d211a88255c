package node

import "github.com/arrayfs/arrayfs/internal/data/value"

// A Layout is what one kind of dataset puts in its directory.
type Layout struct {
	// Info holds the kind's own keys of info.json.
	Info value.Object
	// Warnings is what laying out found, such as a name that two shards hold.
	Warnings []error
	// Children is everything but info.json.
	Children []Child
}
