package fs

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
)

// signalPoll is how often an interrupted thread is asked whether it means it.
const signalPoll = 50 * time.Millisecond

// interrupt frees a thread that got a signal while it waits for a request: until
// that is answered, even SIGKILL does not end it. The worker goes on, and the
// kernel refuses its late reply.
func (s *server) interrupt(request uint64) {
	for {
		time.Sleep(signalPoll)
		thread, waiting := s.crew.callerOf(request)
		if !waiting {
			return
		}
		if wantsToLeave(thread) {
			if device, err := s.device.SyscallConn(); err == nil {
				_ = device.Control(func(fd uintptr) { new(message).send(int(fd), request, fuse.EINTR, nil) }) // it may be closed by now
			}
			return
		}
	}
}

var pendingSignals = regexp.MustCompile(`(?m)^(?:SigPnd|ShdPnd):\s*([0-9a-f]+)$`)

// wantsToLeave tells a signal that asks a program to stop from those that
// runtimes and profilers send all the time. Few programs expect EINTR from a
// file, and in a mapping it becomes SIGBUS.
func wantsToLeave(thread uint32) bool {
	const stopping = 1<<syscall.SIGKILL | 1<<syscall.SIGINT | 1<<syscall.SIGTERM | 1<<syscall.SIGHUP | 1<<syscall.SIGQUIT | 1<<syscall.SIGALRM
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", thread))
	if err != nil {
		return true
	}
	for _, line := range pendingSignals.FindAllSubmatch(status, -1) {
		if mask, _ := strconv.ParseUint(string(line[1]), 16, 64); mask<<1&stopping != 0 {
			return true
		}
	}
	return false
}
