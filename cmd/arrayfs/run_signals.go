package main

import (
	"io"
	"os"
	"syscall"
	"time"
)

// relayed are the signals that `arrayfs run` passes to its command. None of
// them ends the mount, which the command may need while it shuts down.
var relayed = []os.Signal{
	syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGALRM,
}

// echoWithin is how far apart the supervisor and the server may notice one signal.
const echoWithin = 200 * time.Millisecond

// sendSignals writes each signal's number as a byte.
func sendSignals(signals <-chan os.Signal, relay io.Writer) {
	for s := range signals {
		_, _ = relay.Write([]byte{byte(s.(syscall.Signal))}) // the server may have ended
	}
}

// receiveSignals gives what the supervisor relays, and SIGKILL if it is killed.
func receiveSignals(relay io.Reader) <-chan syscall.Signal {
	signals := make(chan syscall.Signal)
	go func() {
		for number := make([]byte, 1); ; {
			if _, err := relay.Read(number); err != nil {
				signals <- syscall.SIGKILL
				return
			}
			signals <- syscall.Signal(number[0])
		}
	}()
	return signals
}

// passSignals sends relayed signals to the command. A terminal sends Ctrl-C and
// Ctrl-\ to all three processes, and to many programs a second one means "skip
// the cleanup". So those two are left out where the server has caught them too.
func passSignals(command *os.Process, fromSupervisor <-chan syscall.Signal, caught <-chan os.Signal) {
	for s := range fromSupervisor {
		if s != syscall.SIGINT && s != syscall.SIGQUIT || !arrives(s, caught) {
			_ = command.Signal(s) // it may have ended
		}
	}
}

func arrives(want os.Signal, caught <-chan os.Signal) bool {
	for timeout := time.After(echoWithin); ; {
		select {
		case s := <-caught:
			if s == want {
				return true
			}
		case <-timeout:
			return false
		}
	}
}
