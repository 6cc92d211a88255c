package progress

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
)

// logEvery is how long a task runs before it is logged, and between its lines.
const logEvery = 5 * time.Second

// Tasks is the long work that readers are waiting for. It is safe for concurrent use.
type Tasks struct {
	// Log gets a line about each long task every few seconds. It may be nil.
	Log func(line string)

	mu      sync.Mutex
	running []*Task
}

// A Task is one piece of long work, such as a scan or a reduction.
type Task struct {
	tasks *Tasks
	// These are guarded by tasks.mu.
	state  State
	users  int
	since  time.Time     // when unsaid was last brought up to date
	unsaid time.Duration // how long it has run since its last line
	logged bool
}

// A State says how far a task is. Its JSON keys are part of `arrayfs status --json`.
type State struct {
	Name  string `json:"name"`
	Done  int64  `json:"done"`
	Total int64  `json:"total"`
	// Unit is "bytes", or what else Done and Total count.
	Unit string `json:"unit"`
}

const bytesUnit = "bytes"

func (s State) amount(n int64) string {
	if s.Unit == bytesUnit {
		return humanize.IBytes(uint64(n))
	}
	return humanize.Comma(n) + " " + s.Unit
}

func (s State) String() string {
	if s.Total <= 0 {
		return fmt.Sprintf("%s: %s so far", s.Name, s.amount(s.Done))
	}
	return fmt.Sprintf("%s: %d%% of %s", s.Name, int(100*float64(s.Done)/float64(s.Total)), s.amount(s.Total))
}

// New returns a task that has not begun. Its total is 0 if that is unknown.
func (ts *Tasks) New(name string, total int64) *Task {
	return ts.NewCount(name, total, bytesUnit)
}

// NewCount is New for a task that counts something other than bytes, such as "samples".
func (ts *Tasks) NewCount(name string, total int64, unit string) *Task {
	return &Task{tasks: ts, state: State{Name: name, Total: total, Unit: unit}}
}

// Running returns the tasks that have begun and not ended, oldest first.
func (ts *Tasks) Running() []State {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	states := []State{}
	for _, t := range ts.running {
		states = append(states, t.state)
	}
	return states
}

// Begin shows the task until each Begin has had its End. Work that is done in
// pieces, as readers ask for them, begins and ends with each piece.
func (t *Task) Begin() *Task {
	t.tasks.mu.Lock()
	defer t.tasks.mu.Unlock()
	if t.users++; t.users == 1 {
		t.tasks.running, t.since = append(t.tasks.running, t), time.Now()
	}
	return t
}

// End undoes one Begin.
func (t *Task) End() {
	t.tasks.mu.Lock()
	defer t.tasks.mu.Unlock()
	if t.users--; t.users == 0 {
		t.tasks.running = slices.DeleteFunc(t.tasks.running, func(other *Task) bool { return other == t })
	}
}

// Add reports n more as done. A negative n takes back work that was given up.
func (t *Task) Add(n int64) {
	if state, due := t.add(n, time.Now()); due && t.tasks.Log != nil {
		t.tasks.Log(state.String())
	}
}

// add reports whether a line is due. A task that was logged is also logged when it is complete.
func (t *Task) add(n int64, now time.Time) (_ State, due bool) {
	t.tasks.mu.Lock()
	defer t.tasks.mu.Unlock()
	s := &t.state
	if s.Total > 0 && s.Done >= s.Total && n > 0 { // The cache has dropped the result, and it is made again.
		s.Done = 0
	}
	s.Done = max(s.Done+n, 0)
	t.unsaid, t.since = t.unsaid+now.Sub(t.since), now
	complete := s.Total > 0 && s.Done >= s.Total
	if complete {
		s.Done = s.Total
	}
	if due = t.unsaid >= logEvery || complete && t.logged; due {
		t.unsaid, t.logged = 0, !complete
	}
	return *s, due
}
