package progress

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyLongTasksAreLogged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var lines []string
		tasks := Tasks{Log: func(line string) { lines = append(lines, line) }}
		short, long := tasks.New("short", 10).Begin(), tasks.New("long", 4096)
		short.Add(10)
		short.End()
		for i := range int64(4) {
			time.Sleep(time.Hour) // Time between pieces does not count.
			long.Begin()
			if got, want := tasks.Running(), []State{{"long", 1024 * i, 4096, "bytes"}}; !slices.Equal(got, want) {
				t.Errorf("running %v, want %v", got, want)
			}
			time.Sleep(2 * time.Second)
			long.Add(1024)
			long.End()
		}
		if want := []string{"long: 75% of 4.0 KiB", "long: 100% of 4.0 KiB"}; !slices.Equal(lines, want) || len(tasks.Running()) > 0 {
			t.Errorf("logged %q, want %q; still running %v", lines, want, tasks.Running())
		}
	})
}
