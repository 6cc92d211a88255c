package fs

import (
	"context"
	"slices"
	"sync"
	"time"
)

const (
	// minRun is how many directories in a row are not chance.
	minRun = 8
	// The window ahead of a reader is at most this many directories, cut into so many jobs.
	windowDirs, windowJobs = 256, 8
	maxRuns, maxFields     = 64, 16
	// linger is how long work ahead goes on after the reader was last seen.
	linger = 500 * time.Millisecond
)

// A field is a name that a reader reads in each directory.
type field struct {
	name       string
	size, seen int64 // of the latest file, and the number of its directory
}

// A run is one reader's way through the numbered directories in a parent.
type run struct {
	parent uint32
	// The reader began at first and was last seen in at. What is before ahead has been given to jobs.
	first, at, ahead int64
	window           int64
	fields           []field
	hasWorker        bool
	// silence, unless nil, ends the worker's work once the reader has not been seen for a while.
	silence *time.Timer
}

// A dirJob is the files of some names in the directories from one number up to another.
type dirJob struct {
	from, to int64
	names    []string
}

// runs tells the readers that go through numbered directories in order, and what each will read next.
type runs struct {
	mu     sync.Mutex
	latest []*run // the most recently seen last
}

// observe learns of a file that was read, and keeps the window within a budget of bytes.
// If it returns a run, the caller works on that.
func (rs *runs) observe(parent uint32, read field, budget int64) *run {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	r := rs.take(parent, read.seen)
	rs.latest = append(rs.latest, r)
	r.at, r.ahead = read.seen, max(r.ahead, read.seen+1)
	r.fields = slices.DeleteFunc(r.fields, func(f field) bool { return f.name == read.name || f.seen < r.at-2*windowDirs/windowJobs })
	r.fields = append(r.fields[:min(len(r.fields), maxFields-1)], read)
	var bytes int64
	for _, f := range r.fields {
		bytes += f.size + blockSize
	}
	r.window = min(windowDirs, 2*(r.at-r.first), budget/bytes)
	if r.silence != nil {
		r.silence.Reset(linger)
	}
	if r.hasWorker || r.at-r.first < minRun || !r.hasJob() {
		return nil
	}
	r.hasWorker = true
	return r
}

func (r *run) step() int64  { return max(r.window/windowJobs, minRun/2) }
func (r *run) hasJob() bool { return r.ahead+r.step() <= r.at+r.window }

// work calls do with each job of a run, until the window is full or the reader seems to have left.
func (rs *runs) work(ctx context.Context, r *run, do func(context.Context, dirJob)) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	rs.mu.Lock()
	r.silence = time.AfterFunc(linger, cancel)
	rs.mu.Unlock()
	for job, ok := rs.nextJob(ctx, r); ok; job, ok = rs.nextJob(ctx, r) {
		do(ctx, job)
	}
}

// nextJob leaves out one directory before each job. A reader sends no request
// for what is cached, so only its reads there show its progress.
func (rs *runs) nextJob(ctx context.Context, r *run) (job dirJob, ok bool) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if !r.hasJob() || ctx.Err() != nil {
		r.silence.Stop()
		r.hasWorker, r.silence = false, nil
		return job, false
	}
	job.from, job.to = r.ahead+1, r.ahead+r.step()
	r.ahead = job.to
	for _, f := range r.fields {
		job.names = append(job.names, f.name)
	}
	return job, true
}

// take removes and returns the run that a directory belongs to, or a new one.
func (rs *runs) take(parent uint32, number int64) *run {
	for i, r := range slices.Backward(rs.latest) {
		if r.parent == parent && r.at <= number && number <= r.ahead {
			rs.latest = slices.Delete(rs.latest, i, i+1)
			return r
		}
	}
	if len(rs.latest) == maxRuns {
		rs.latest = slices.Delete(rs.latest, 0, 1)
	}
	return &run{parent: parent, first: number}
}
