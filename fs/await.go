package fs

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"syscall"
	"time"

	"github.com/arrayfs/arrayfs/internal/fault"
)

// A waiter is the thread that a request blocks.
type waiter struct {
	// cancel is closed when the thread gets a signal, or the mount ends.
	cancel <-chan struct{}
	thread uint32
	// slow is set where the request may take so long that the thread must be
	// able to give up. Until it is answered, even SIGKILL does not end it.
	slow bool
}

// errGaveUp is the result of a request whose waiter has left.
var errGaveUp = syscall.EINTR

// signalPoll is how often an interrupted waiter is asked whether it means it.
const signalPoll = 50 * time.Millisecond

// await runs work under a guard. If the waiter gives up first, work goes on,
// and discard, unless it is nil, gets its result.
func await[T any](w waiter, work func() (T, error), discard func(T)) (result T, err error) {
	if w.slow {
		return awaitAside(w, work, discard)
	}
	err = fault.Guard(func() (err error) {
		result, err = work()
		return err
	})
	return result, err
}

func awaitAside[T any](w waiter, work func() (T, error), discard func(T)) (T, error) {
	type outcome struct {
		result T
		err    error
	}
	done, left := make(chan outcome), make(chan struct{})
	go func() {
		result, err := await(waiter{}, work, nil)
		select {
		case done <- outcome{result, err}:
		case <-left:
			if err == nil && discard != nil {
				discard(result)
			}
		}
	}()
	var poll <-chan time.Time
	for {
		select {
		case o := <-done:
			return o.result, o.err
		case <-w.cancel:
			w.cancel, poll = nil, time.Tick(signalPoll)
		case <-poll:
			if wantsToLeave(w.thread) {
				close(left)
				var none T
				return none, errGaveUp
			}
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
