package fs

import (
	"os"

	"github.com/arrayfs/arrayfs/internal/mounts"
)

func connect(string, string, Options) (*os.File, error) { return nil, mounts.ErrLinuxOnly }

func widenReadAhead(mounts.Entry) {}

const directFlag = 0
