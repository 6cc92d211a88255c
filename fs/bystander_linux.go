package fs

import (
	"errors"
	"os"
	"runtime"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/arrayfs/arrayfs/internal/fault"
)

// bystanders is how many threads may wait for the server. On two cores, twice as many readers are no faster.
const bystanders = 8

// asBystander runs work on a thread that may wait for the server's own answers.
//
// No signal ends such a wait. If the process is killed meanwhile, an ordinary thread would
// keep the device open, and so wait for ever, with every reader. A bystander has its own
// working directory, and its own table of descriptors, without the device. So work can use
// no descriptor of the process, and must close those that it opens.
func asBystander(work func() error) error {
	result := make(chan error)
	bystanderJobs() <- func(err error) {
		if err == nil {
			err = fault.Guard(work)
		}
		result <- err
	}
	return <-result
}

// A job is told why its thread is no bystander, if it is none. The threads last as long as the
// process: one that ended would take with it, by Pdeathsig, any ffmpeg that it had once started.
var bystanderJobs = sync.OnceValue(func() chan<- func(error) {
	time.Sleep(time.Microsecond) // The first timer makes the runtime open its poller.
	jobs := make(chan func(error))
	for range bystanders {
		onOwnThread(func() {
			err := standAside()
			for job := range jobs {
				job(err)
			}
		})
	}
	return jobs
})

// onOwnThread starts work on a thread that nothing else will use.
func onOwnThread(work func()) {
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() != os.Getpid() {
			work()
			return
		}
		// The first thread is what /proc/self stands for, so it is only held until another has begun.
		defer runtime.UnlockOSThread()
		begun := make(chan struct{})
		onOwnThread(func() {
			close(begun)
			work()
		})
		<-begun
	}()
}

// standAside keeps for this thread only the poller, which the Go runtime may use on any.
// Standard error goes too: it may be a pipe that a background mount is about to leave.
func standAside() error {
	const table = "/proc/thread-self/fd/"
	if _, err := os.Stat(table); err != nil { // A copy that cannot be emptied would keep the device open.
		return err
	}
	if err := unix.Unshare(unix.CLONE_FS | unix.CLONE_FILES); err != nil {
		return err
	}
	entries, err := os.ReadDir(table)
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		if kind, _ := os.Readlink(table + entry.Name()); kind != "anon_inode:[eventpoll]" && kind != "anon_inode:[eventfd]" {
			unix.Close(fd)
		}
	}
	return errors.Join(err, unix.Chdir("/"))
}
