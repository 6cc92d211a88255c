package main

import (
	"context"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/spf13/cobra"
)

// cleanupTime is how long an interrupted command may take to stop. One that
// is writing to a full pipe never notices.
const cleanupTime = 2 * time.Second

// onInterrupt calls stop, on another goroutine, at the first SIGINT or SIGTERM.
// A second signal ends the process. The caller calls release when its work is done.
func onInterrupt(stop func(syscall.Signal)) (release func()) {
	signals := make(chan os.Signal, 1)
	for _, s := range []os.Signal{syscall.SIGINT, syscall.SIGTERM} {
		if !signal.Ignored(s) { // A shell has its background jobs ignore Ctrl-C.
			signal.Notify(signals, s)
		}
	}
	go func() {
		if s, ok := <-signals; ok {
			signal.Stop(signals)
			stop(s.(syscall.Signal))
		}
	}()
	return func() {
		signal.Stop(signals)
		close(signals)
	}
}

// interruptible makes a signal cancel cmd's context, so that its downloads and
// child processes stop. The process then dies of that signal, as a shell's loop expects.
func interruptible(cmd *cobra.Command) *cobra.Command {
	work := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, cancel := context.WithCancel(cmd.Context())
		defer cancel()
		var caught atomic.Int32
		die := func() { _ = syscall.Kill(os.Getpid(), syscall.Signal(caught.Load())) }
		defer onInterrupt(func(s syscall.Signal) {
			caught.Store(int32(s))
			cancel()
			time.AfterFunc(cleanupTime, die)
		})()
		cmd.SetContext(ctx)
		err := work(cmd, args)
		if caught.Load() == 0 {
			return err
		}
		die()
		time.Sleep(cleanupTime) // The signal may arrive on another thread.
		return exitStatus(exitSignalled + caught.Load())
	}
	return cmd
}
