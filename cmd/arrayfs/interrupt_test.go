package main

import (
	"bytes"
	"strings"
	"syscall"
	"testing"
)

func TestAnInterruptedCommandDiesOfItsSignal(t *testing.T) {
	for _, args := range [][]string{{"ls"}, {"cat", "--path", "info.json"}, {"info"}, {"index"}, {"verify"}} {
		t.Run(args[0], func(t *testing.T) {
			t.Parallel()
			url, asked, release := stalling(t, "archives/gnu.tar")
			defer release()
			var said bytes.Buffer
			cmd := command(t, "arrayfs", append(args, url)...)
			cmd.Stdout, cmd.Stderr = &said, &said
			check(t, cmd.Start())
			<-asked
			check(t, cmd.Process.Signal(syscall.SIGINT))
			_ = cmd.Wait()
			if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signal() != syscall.SIGINT || strings.Contains(said.String(), "cancel") {
				t.Errorf("it ended with %v, and said %q", cmd.ProcessState, &said)
			}
		})
	}
}
