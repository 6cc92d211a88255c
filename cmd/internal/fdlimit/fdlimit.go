// Package fdlimit, when imported, ends a program with a message if it may open
// too few files to start. That cannot wait for main: go-fuse makes a pipe as it
// is initialised, and panics if it cannot. Go initialises this package first,
// since it imports less and its path sorts earlier.
package fdlimit

import (
	"os"
	"strconv"
	"syscall"
)

// least has room for the standard streams, the runtime, a mount and a few sources.
const least = 16

func init() {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) == nil && limit.Cur < least {
		os.Stderr.WriteString("arrayfs: the limit on open files is " + strconv.FormatUint(limit.Cur, 10) +
			", and arrayfs needs at least " + strconv.Itoa(least) + "; raise it with `ulimit -n`\n")
		os.Exit(1)
	}
}
