package main

import (
	"sync"

	"github.com/sirupsen/logrus"

	"github.com/arrayfs/arrayfs/internal/cachedir"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/mountlog"
)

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
}

func (*fileHook) Levels() []logrus.Level { return logrus.AllLevels }

func (h *fileHook) Fire(entry *logrus.Entry) error {
	line, _ := lineFormat{withTime: true}.Format(entry)
	h.mu.Lock()
	defer h.mu.Unlock()
	_, _ = h.file.Write(line) // on a full disk, `arrayfs status` still has the errors
	return nil
}
