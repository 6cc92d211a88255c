package fs

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

// Sets of signals, with the bits that /proc gives them.
const (
	killSignal      = 1 << (syscall.SIGKILL - 1)
	interruptSignal = 1 << (syscall.SIGINT - 1)
	stopSignals     = killSignal | interruptSignal |
		1<<(syscall.SIGTERM-1) | 1<<(syscall.SIGHUP-1) | 1<<(syscall.SIGQUIT-1) | 1<<(syscall.SIGALRM-1)
)

// procIsOurs reports whether /proc numbers threads as requests do, which is by our PID namespace.
var procIsOurs = sync.OnceValue(func() bool {
	self, _ := os.Readlink("/proc/self")
	return self == strconv.Itoa(os.Getpid())
})

// wantsToLeave reports whether a thread that waits for a request has ended, or
// has a signal that asks a program to stop. Runtimes and profilers send other
// signals all the time, and few programs expect EINTR from a file. So a thread
// whose signals cannot be seen stays. interrupted says that the kernel has sent INTERRUPT.
func wantsToLeave(thread uint32, interrupted bool) bool {
	if thread == 0 {
		return false
	}
	if errors.Is(syscall.Kill(int(thread), 0), syscall.ESRCH) {
		return true
	}
	if !procIsOurs() {
		return false
	}
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", thread))
	field := func(name string) string {
		_, rest, _ := strings.Cut(string(text), "\n"+name+":\t")
		value, _, _ := strings.Cut(rest, "\n")
		return value
	}
	signals := func(name string) uint64 {
		set, _ := strconv.ParseUint(field(name), 16, 64)
		return set
	}
	pending := signals("SigPnd")
	if interrupted || field("Tgid") == field("Pid") { // a signal for the process goes to its first thread
		pending |= signals("ShdPnd")
	}
	pending &= stopSignals &^ signals("SigBlk")
	if pending&killSignal != 0 || strings.HasPrefix(field("State"), "Z") {
		return true
	}
	if pending == 0 {
		return false
	}
	// In a page fault EINTR becomes SIGBUS, and the program's handler would never run.
	call, err := os.ReadFile(fmt.Sprintf("/proc/%d/syscall", thread))
	if err != nil { // it takes the right to trace the thread
		return interrupted || pending&interruptSignal != 0
	}
	return !bytes.HasPrefix(call, []byte("-1"))
}
