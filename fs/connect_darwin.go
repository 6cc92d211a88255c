package fs

import (
	"errors"
	"os"

	"github.com/arrayfs/arrayfs/internal/mounts"
)

var errLinuxOnly = errors.New("mounting needs Linux; `arrayfs ls`, `cat`, `info` and `export` work here")

func checkDevice() error { return errLinuxOnly }

func connect(string, string, Options) (*os.File, error) { return nil, errLinuxOnly }

func widenReadAhead(mounts.Entry) {}

const directFlag = 0
