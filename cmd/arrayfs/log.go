package main

import (
	"fmt"
	"sync"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/arrayfs/arrayfs/cmd/internal/mountlog"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/cachedir"
)

// A lineFormat writes a message a line, after the time or the program's name.
type lineFormat struct{ withTime bool }

func (f lineFormat) Format(entry *logrus.Entry) ([]byte, error) {
	prefix := "arrayfs:"
	if f.withTime {
		prefix = entry.Time.Format(time.RFC3339)
	}
	if entry.Level < logrus.InfoLevel {
		prefix += " " + entry.Level.String() + ":"
	}
	return fmt.Appendln(nil, prefix, printable(entry.Message)), nil
}

func newLog() *logrus.Logger {
	log := logrus.New()
	log.SetFormatter(lineFormat{})
	return log
}

// setQuiet keeps a quiet command's log to warnings and errors.
func setQuiet(log *logrus.Logger, quiet bool) {
	if log.SetLevel(logrus.InfoLevel); quiet {
		log.SetLevel(logrus.WarnLevel)
	}
}

// openLog opens the log that the user named, or else the mount point's default one.
func openLog(name, mountPoint string) (*mountlog.Log, error) {
	if name == "" {
		return mountlog.OpenDefault(cachedir.Logs(), mountPoint)
	}
	log, err := mountlog.Open(name)
	if err != nil {
		return nil, fault.Usagef("--log-file: %s", err.Error())
	}
	return log, nil
}

// A fileHook copies a logger's lines to a file, with their time.
type fileHook struct {
	mu   sync.Mutex
	file *mountlog.Log
	// early holds the lines from before there was a file.
	early []byte
}

func (h *fileHook) attach(file *mountlog.Log) {
	h.mu.Lock()
	defer h.mu.Unlock()
	_, _ = file.Write(h.early)
	h.file, h.early = file, nil
}

func (*fileHook) Levels() []logrus.Level { return logrus.AllLevels }

func (h *fileHook) Fire(entry *logrus.Entry) error {
	line, _ := lineFormat{withTime: true}.Format(entry)
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.file == nil {
		h.early = append(h.early, line...)
		return nil
	}
	_, _ = h.file.Write(line) // on a full disk, `arrayfs status` still has the errors
	return nil
}
