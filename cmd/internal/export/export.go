// Package export copies a part of a tree to a local directory. Start at Copy.
//
// A file takes its final name only once it is whole. Every write goes through
// an os.Root, and no link is followed, so nothing lands outside the destination.
// No file that the tree is made of is replaced.
package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sync/errgroup"
	"golang.org/x/text/unicode/norm"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources/progress"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
)

// A Job is one copy.
type Job struct {
	Tree node.Exportable
	// Dest becomes a copy of Path. A file goes into Dest if that is a directory or ends in a slash.
	Path, Dest string
	// Identity stands for the sources' names and the flags. Only an equal job is resumed.
	Identity string
	// Workers is how many files are copied at once. Zero suits a local source.
	Workers int
	// Meter counts bytes. It learns a total only where Path is a file.
	Meter *progress.Meter
	// Failed hears of each file or directory that is left out, from any goroutine.
	Failed func(error)
}

// A Result counts regular files.
type Result struct {
	Files, Bytes int64
	// Resumed is how many of Bytes an earlier run had written.
	Resumed int64
}

// Copy copies all that it can. After an error, the same job continues where this one stopped.
func Copy(ctx context.Context, job Job) (Result, error) {
	info, err := fs.Stat(job.Tree, job.Path)
	if err != nil {
		return Result{}, err
	}
	folder, base := job.Dest, path.Base(job.Path)
	if there, err := os.Stat(job.Dest); !info.IsDir() && !strings.HasSuffix(job.Dest, "/") && (err != nil || !there.IsDir()) {
		if err == nil && !there.Mode().IsRegular() {
			return Result{}, fault.Usagef("%s is not a regular file; `arrayfs cat` writes to devices and pipes", job.Dest)
		}
		folder, base = filepath.Dir(job.Dest), filepath.Base(job.Dest)
	}
	if info.IsDir() && job.Tree.Holds(folder) {
		return Result{}, fault.Usagef("%s lies inside the folder that is copied; choose another destination", folder)
	}
	// Any name will do for the journal's, which would be new in the folder.
	if job.Tree.Uses(filepath.Join(folder, hiddenPrefix)) {
		return Result{}, sourceError(job.Dest)
	}
	// Replacing a file may open more sources, and the version must not depend on that.
	version := job.Tree.Version()
	if err := makeFolder(folder, info); errors.Is(err, syscall.ENOTDIR) {
		return Result{}, fault.Usagef("cannot export into %s: a file is in the way; the last argument must be a directory, or a name for a new one", folder)
	} else if err != nil {
		return Result{}, err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return Result{}, err
	}
	defer root.Close()
	c := &copier{Job: job}
	if c.journal, err = openJournal(root, job.Identity, job.Path, base); err != nil {
		return Result{}, err
	}
	c.ctx, c.abort = context.WithCancelCause(ctx)
	defer c.abort(nil)
	if info.IsDir() {
		base = ""
	}
	if err := c.begin(root, base, version); err != nil {
		return Result{}, errors.Join(err, c.journal.close(false))
	}
	top := &directory{Root: root}
	if info.IsDir() {
		c.copyTree(top)
	} else {
		c.Meter.Expect(info.Size())
		c.fail(c.copyFile(file{top, job.Path, base}, make([]byte, bufferSize)))
	}
	err = c.outcome()
	closeErr := c.journal.close(err == nil)
	if incomplete := job.Tree.Incomplete(); err == nil {
		err = incomplete
	} else if errors.Is(incomplete, fault.ErrDamaged) && !errors.Is(err, fault.ErrDamaged) && c.ctx.Err() == nil {
		err = fmt.Errorf("%w; %w", err, incomplete)
	}
	return Result{c.files.Load(), c.bytes.Load(), c.resumed.Load()}, errors.Join(err, closeErr)
}

// makeFolder makes the destination of a copy, no more open than a directory that is copied.
func makeFolder(folder string, copied fs.FileInfo) error {
	if !copied.IsDir() {
		return os.MkdirAll(folder, 0o777)
	}
	if err := os.MkdirAll(filepath.Dir(filepath.Clean(folder)), 0o777); err != nil {
		return err
	}
	return os.MkdirAll(folder, copied.Mode().Perm()|0o700)
}

// begin goes on with the journal's run if the sources are what they were then.
func (c *copier) begin(top *os.Root, base, version string) error {
	j := c.journal
	c.foldsCase = j.foldsCase()
	if !j.began.IsZero() {
		if version != "" && j.version == xxhash.Sum64String(version) && !c.Tree.ChangedSince(j.began) {
			return nil
		}
		if c.ctx.Err() == nil { // An interruption makes the sources look changed.
			c.discardEarlier(top, base)
		}
		if c.ctx.Err() != nil {
			return c.outcome()
		}
	}
	return j.restart(version)
}

type copier struct {
	Job
	ctx     context.Context
	abort   context.CancelCauseFunc
	journal *journal
	walkers errgroup.Group
	queue   chan file
	// foldsCase is set where the destination takes a.jpg and A.jpg for one name.
	foldsCase bool

	files, bytes, resumed atomic.Int64
	failures              atomic.Int64
	firstFailure          atomic.Pointer[error]
	firstDamage           atomic.Pointer[error]
}

// fail notes that something is left out, and stops the job if all else would be too.
func (c *copier) fail(err error) {
	switch {
	case err == nil || c.ctx.Err() != nil:
	case errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EROFS):
		c.abort(err)
	default:
		c.failures.Add(1)
		c.firstFailure.CompareAndSwap(nil, &err)
		if errors.Is(err, fault.ErrDamaged) {
			c.firstDamage.CompareAndSwap(nil, &err)
		}
		if c.Failed != nil && c.queue != nil {
			c.Failed(err)
		}
	}
}

func (c *copier) outcome() error {
	first := cmp.Or(c.firstDamage.Load(), c.firstFailure.Load()) // Damage decides the exit status.
	switch {
	case c.ctx.Err() != nil:
		return fmt.Errorf("%w; the same command resumes the export", context.Cause(c.ctx))
	case first == nil:
		return nil
	case c.queue == nil:
		return *first
	}
	return fmt.Errorf("all is exported but %d of the files and directories; among them: %w", c.failures.Load(), *first)
}

// A directory of the destination stays open while anything in it is unfinished.
type directory struct {
	*os.Root
	// modTime is set at the end, since each new entry changes it.
	modTime    time.Time
	unfinished atomic.Int64
}

func (d *directory) release() {
	if d.unfinished.Add(-1) == 0 {
		_ = d.Chtimes(".", time.Time{}, d.modTime) // not allowed in another user's directory
		d.Close()
	}
}

func (c *copier) copyTree(top *directory) {
	count := cmp.Or(c.Workers, 2*workers.Cores)
	c.queue = make(chan file, count)
	var copying sync.WaitGroup
	for range count {
		copying.Go(func() {
			buffer := make([]byte, bufferSize)
			for f := range c.queue {
				c.fail(c.copyFile(f, buffer))
				f.dir.release()
			}
		})
	}
	c.walkers.SetLimit(count / 2) // with none free, a directory is walked in place
	top.unfinished.Add(1)         // never released: Copy closes it
	if opened, err := c.Tree.Open(c.Path); err != nil {
		c.fail(err)
	} else {
		c.fail(c.copyEntries(c.Path, opened, top))
		opened.Close()
	}
	_ = c.walkers.Wait() // they report through fail
	close(c.queue)
	copying.Wait()
}

func (c *copier) copyEntries(name string, opened fs.File, to *directory) error {
	taken := map[string]string{} // by folded name
	for c.ctx.Err() == nil {
		entries, err := opened.(fs.ReadDirFile).ReadDir(256)
		for _, entry := range entries {
			if c.foldsCase {
				folded := norm.NFD.String(strings.ToLower(entry.Name()))
				if other, clashes := taken[folded]; clashes {
					c.fail(fmt.Errorf("%s is left out: %s ignores letter case, and has %q already", path.Join(name, entry.Name()), to.Name(), other))
					continue
				}
				taken[folded] = entry.Name()
			}
			c.fail(c.copyEntry(name, entry, to))
		}
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (c *copier) copyEntry(parent string, entry fs.DirEntry, to *directory) error {
	base := entry.Name()
	if base == "" || base == "." || base == ".." || strings.Contains(base, "/") {
		return fault.Unsupportedf("%s: no file can be named %q", parent, base)
	}
	f := file{to, path.Join(parent, base), base}
	switch {
	case entry.Type() == fs.ModeSymlink:
		return c.copyLink(f)
	case entry.IsDir():
		to.unfinished.Add(1)
		walk := func() error {
			c.fail(c.copyDir(f))
			to.release()
			return nil
		}
		if !c.walkers.TryGo(walk) {
			return walk()
		}
	default:
		to.unfinished.Add(1)
		c.queue <- f
	}
	return nil
}

// copyDir leaves a directory open to its owner, so that it can be filled, now and on resuming.
func (c *copier) copyDir(f file) error {
	opened, err := c.Tree.Open(f.name)
	if err != nil {
		return err
	}
	defer opened.Close()
	info, err := opened.Stat()
	if err != nil {
		return err
	}
	if err := f.dir.Mkdir(f.base, info.Mode().Perm()|0o700); err != nil {
		if there, lookErr := f.dir.Lstat(f.base); lookErr != nil {
			return f.cannotWrite(err)
		} else if !there.IsDir() {
			return f.cannotWrite(errors.New("a file or a link is in the way of this directory; remove it"))
		} else if err := CheckNoSource(filepath.Join(f.dir.Name(), f.base), c.Tree); err != nil {
			return err
		}
	}
	root, err := f.dir.OpenRoot(f.base)
	if err != nil {
		return f.cannotWrite(err)
	}
	dir := &directory{Root: root, modTime: info.ModTime()}
	dir.unfinished.Add(1)
	defer dir.release()
	return c.copyEntries(f.name, opened, dir)
}

func (c *copier) copyLink(f file) error {
	if err := c.checkReplaceable(f); err != nil {
		return err
	}
	target, err := c.Tree.ReadLink(f.name)
	if err != nil {
		return err
	}
	partial := c.journal.partialName(f.name)
	_ = f.dir.Remove(partial) // Symlink fails if one stays
	if err := f.dir.Symlink(target, partial); err != nil {
		return f.cannotWrite(err)
	}
	return f.publish(partial)
}
