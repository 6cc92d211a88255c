package mountlog

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestOnlyADefaultLogDropsItsOlderLines(t *testing.T) {
	dir := t.TempDir()
	bounded, err := OpenDefault(dir, "/mnt")
	named, namedErr := Open(filepath.Join(dir, "mine"))
	if err != nil || namedErr != nil {
		t.Fatal(err, namedErr)
	}
	const lines, length = 100, 100_000
	for _, log := range []*Log{bounded, named} {
		defer log.Close()
		for i := range lines {
			fmt.Fprintf(log, "%*d\n", length-1, i)
		}
		text, _ := os.ReadFile(log.Name())
		kept := len(text) / length
		if len(text)%length != 0 || !strings.HasSuffix(string(text), " 99\n") || (kept == lines) == log.bounded || log.bounded && len(text) > maxSize+length {
			t.Errorf("%s has %d bytes", log.Name(), len(text))
		}
	}
}

func TestPruneKeepsTheNewAndTheLive(t *testing.T) {
	dir := t.TempDir()
	live, err := OpenDefault(dir, "/live")
	if err != nil {
		t.Fatal(err)
	}
	defer live.Close()
	ages := map[string]time.Duration{filepath.Base(live.Name()): 2 * keptFor, "new.log": 0, "older.log": time.Hour, "expired.log": 2 * keptFor, "notes": 2 * keptFor}
	for name, age := range ages {
		name = filepath.Join(dir, name)
		if os.WriteFile(name, make([]byte, 10), 0o600) != nil || os.Chtimes(name, time.Time{}, time.Now().Add(-age)) != nil {
			t.Fatal(name)
		}
	}
	for _, step := range []struct {
		keep int64
		gone string
	}{{Limit, "expired.log"}, {15, "older.log"}, {0, "new.log"}} {
		delete(ages, step.gone)
		err := Prune(dir, step.keep)
		left, _ := os.ReadDir(dir)
		if _, there := os.Stat(filepath.Join(dir, step.gone)); err != nil || there == nil || len(left) != len(ages) {
			t.Errorf("keeping %d left %v, %v", step.keep, left, err)
		}
	}
}
