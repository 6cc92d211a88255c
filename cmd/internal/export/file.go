package export

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/arrayfs/arrayfs/internal/node"
)

// bufferSize is long enough for decoders to work ahead on other cores.
const bufferSize = 1 << 20

// pieceSize is how much of a long file an interruption can cost.
var pieceSize int64 = 64 * bufferSize

var zeros [bufferSize]byte

// A file is name in the tree, on its way to base in dir.
type file struct {
	dir        *directory
	name, base string
}

// cannotWrite names the final path, and not the partial file's.
func (f file) cannotWrite(err error) error {
	return fmt.Errorf("cannot write %s: %w", filepath.Join(f.dir.Name(), f.base), cmp.Or(errors.Unwrap(err), err))
}

// checkReplaceable refuses to take the place of a file that the tree is made of.
func (c *copier) checkReplaceable(f file) error {
	if _, err := f.dir.Lstat(f.base); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return CheckNoSource(filepath.Join(f.dir.Name(), f.base), c.Tree)
}

func (f file) publish(partial string) error {
	if err := f.dir.Rename(partial, f.base); err != nil {
		_ = f.dir.Remove(partial)
		return f.cannotWrite(err)
	}
	return nil
}

// copyFile reads in order, which every decoder is fastest at.
func (c *copier) copyFile(f file, buffer []byte) error {
	if err := c.ctx.Err(); err != nil {
		return err
	}
	from, err := c.Tree.Open(f.name)
	if err != nil {
		return err
	}
	defer from.Close()
	info, err := from.Stat()
	if err != nil {
		return err
	}
	t := transfer{c, f, from.(io.ReaderAt), info, buffer}
	if size := info.Size(); size > 0 && t.intactPrefix(f.base, true, t.sameVersion) == size {
		c.Meter.Add(size)
		c.resumed.Add(size)
		_ = f.dir.Remove(c.journal.partialName(f.name)) // left by a run that was killed while replacing an equal file
	} else if err := c.checkReplaceable(f); err != nil {
		return err
	} else if err := t.write(); err != nil {
		return err
	}
	c.files.Add(1)
	c.bytes.Add(info.Size())
	return nil
}

// A transfer is the copying of one regular file.
type transfer struct {
	*copier
	file
	from   io.ReaderAt
	info   fs.FileInfo
	buffer []byte
}

// version is "" where nothing shows whether the file has changed.
func (t transfer) version() string {
	if info, ok := t.info.(node.Versioned); ok {
		return info.Version()
	}
	return t.info.ModTime().String()
}

func (t transfer) sameVersion(p piece) bool {
	version := t.version()
	return version != "" && p.version == xxhash.Sum64String(version)
}

func anyVersion(piece) bool { return true }

// intactPrefix returns how much of a local file an earlier run wrote and the disk has kept.
func (t transfer) intactPrefix(local string, finished bool, fits func(piece) bool) (intact int64) {
	if !t.journal.has(t.name, t.info.Size()) {
		return 0
	}
	if there, err := t.dir.Lstat(local); err != nil || !there.Mode().IsRegular() || finished && there.Size() != t.info.Size() {
		return 0
	}
	written, err := t.dir.Open(local)
	if err != nil {
		return 0
	}
	defer written.Close()
	for intact < t.info.Size() && t.ctx.Err() == nil {
		size, sum := min(pieceSize, t.info.Size()-intact), xxhash.New()
		want, ok := t.journal.earlier[pieceKey(t.name, t.info.Size(), intact)]
		if !ok || !fits(want) {
			break
		}
		if n, _ := io.CopyBuffer(sum, io.LimitReader(written, size), t.buffer); n != size || sum.Sum64() != want.sum {
			break
		}
		intact += size
	}
	return intact
}

func (t transfer) write() error {
	partial := t.journal.partialName(t.name)
	start := t.intactPrefix(partial, false, t.sameVersion)
	if err := t.ctx.Err(); err != nil {
		return err
	}
	to, err := t.open(partial, start)
	if err != nil {
		return t.cannotWrite(err)
	}
	t.Meter.Add(start)
	t.resumed.Add(start)
	if t.info.Size() == 0 {
		err = t.copyPiece(to, 0, 0) // so that the journal knows the file
	}
	for start < t.info.Size() && err == nil {
		end := min(start+pieceSize, t.info.Size())
		if err = t.copyPiece(to, start, end); err == nil {
			start = end
		}
	}
	if err != nil {
		to.Close()
		if start == 0 { // there is nothing to resume from
			_ = t.dir.Remove(partial)
		}
		return err
	}
	if err := cmp.Or(t.restrict(to), to.Close(), t.dir.Chtimes(partial, time.Time{}, t.info.ModTime())); err != nil {
		return t.cannotWrite(err)
	}
	return t.publish(partial)
}

// open returns the partial file, cut to its first keep bytes.
func (t transfer) open(partial string, keep int64) (*os.File, error) {
	if keep > 0 {
		to, err := t.dir.OpenFile(partial, os.O_WRONLY, 0)
		if err != nil {
			return nil, err
		}
		return to, to.Truncate(keep)
	}
	for { // O_NONBLOCK spares package os four system calls
		to, err := t.dir.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL|syscall.O_NONBLOCK, t.info.Mode().Perm()|0o600)
		if !errors.Is(err, fs.ErrExist) || t.dir.Remove(partial) != nil {
			return to, err
		}
	}
}

// restrict takes away the owner's rights that only writing and resuming needed.
func (t transfer) restrict(to *os.File) error {
	lacking := 0o600 &^ t.info.Mode()
	if lacking == 0 {
		return nil
	}
	now, err := to.Stat()
	if err != nil {
		return err
	}
	return to.Chmod(now.Mode() &^ lacking)
}

// copyPiece leaves a hole for a buffer of zeros, so that a sparse member stays sparse.
func (t transfer) copyPiece(to *os.File, start, end int64) error {
	sum := xxhash.New()
	for at := start; at < end; at += bufferSize {
		if err := t.ctx.Err(); err != nil {
			return err
		}
		part := t.buffer[:min(bufferSize, end-at)]
		if n, err := t.from.ReadAt(part, at); n < len(part) {
			return err
		}
		_, _ = sum.Write(part)
		if at+bufferSize >= end || !bytes.Equal(part, zeros[:]) {
			if _, err := to.WriteAt(part, at); err != nil {
				return t.cannotWrite(err)
			}
		}
		t.Meter.Add(int64(len(part)))
	}
	return t.journal.add(pieceKey(t.name, t.info.Size(), start), sum.Sum64(), t.version())
}
