package index

import (
	"errors"
	"os"
)

// reserve fails: APFS copies on write, so it cannot promise room to a mapping.
func reserve(*os.File, int64) error { return errors.ErrUnsupported }

func preferHugePages([]byte) {}
