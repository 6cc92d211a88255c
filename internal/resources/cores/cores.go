// Package cores says how much work can run at once.
package cores

import "runtime"

// Count is the processors that this process may use, a cgroup's limit included.
var Count = runtime.GOMAXPROCS(0)

// AllowForWaiting gives the scheduler spare slots for threads that wait for the
// kernel's requests. With none it keeps taking theirs away and handing them
// back, while decoders stand ready (the benchmarks small_files and b2nd).
func AllowForWaiting() { runtime.GOMAXPROCS(2*Count + 2) }
