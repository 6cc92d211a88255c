package cache

import (
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
)

const maxDefaultBudget = 1 << 30

// DefaultBudget returns the lesser of 1 GiB and a quarter of the memory that
// the machine has, or that the process's cgroup allows.
func DefaultBudget() int64 {
	memory := int64(4 * maxDefaultBudget)
	if installed, err := installedMemory(); err == nil {
		memory = min(memory, int64(installed))
	}
	return limitByCgroup(os.DirFS("/"), memory) / 4
}

// limitByCgroup lowers memory to the limits of the process's cgroup and its
// ancestors, in either version of the hierarchy.
func limitByCgroup(root fs.FS, memory int64) int64 {
	membership, _ := fs.ReadFile(root, "proc/self/cgroup")
	for line := range strings.Lines(string(membership)) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controllers, group, _ := strings.Cut(rest, ":")
		mount, file := "sys/fs/cgroup", "memory.max"
		if strings.Contains(controllers, "memory") {
			mount, file = "sys/fs/cgroup/memory", "memory.limit_in_bytes"
		} else if controllers != "" {
			continue
		}
		for group = path.Join("/", group); ; group = path.Dir(group) {
			text, _ := fs.ReadFile(root, path.Join(mount, group, file))
			if limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil {
				memory = min(memory, limit)
			}
			if group == "/" {
				break
			}
		}
	}
	return memory
}
