package cache

import "github.com/KimMachineGun/automemlimit/memlimit"

const maxDefaultBudget = 1 << 30

// DefaultBudget returns the lesser of 1 GiB and a quarter of the memory that
// the machine has, or that the process's cgroup allows.
func DefaultBudget() int64 {
	budget := uint64(maxDefaultBudget)
	for _, find := range []memlimit.Provider{memlimit.FromSystem, memlimit.FromCgroup} {
		if memory, err := find(); err == nil {
			budget = min(budget, memory/4)
		}
	}
	return int64(budget)
}
