package export

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/cespare/xxhash/v2"
)

// A journal lies in the destination until its job is done. It has records of
// 24 bytes, little-endian. The first is for the run that began it:
//
//	offset  size  field
//	0       8     when it began, in nanoseconds, by the destination's clock
//	8       8     zero
//	16      8     XXH64 of the tree's version
//
// Each of the others is for a piece of a file that was written:
//
//	0       8     pieceKey
//	8       8     XXH64 of the piece
//	16      8     XXH64 of the file's version
//
// Size and time alone cannot tell this job's file from one that was exported
// with other flags. A record is believed only once the piece has been read
// back, so neither it nor the piece needs an fsync.
type journal struct {
	dir     *os.Root
	name    string
	file    *os.File
	began   time.Time // zero if there was no earlier run
	version uint64
	earlier map[uint64]piece
}

type piece struct{ sum, version uint64 }

const (
	recordSize = 24
	// hiddenPrefix begins the names of a journal and of its partial files.
	hiddenPrefix = ".arrayfs-export-"
)

func openJournal(dir *os.Root, job ...string) (*journal, error) {
	id := sha256.Sum256(fmt.Appendf(nil, "%d %q", recordSize, job))
	j := &journal{dir: dir, name: fmt.Sprintf("%s%x", hiddenPrefix, id[:8]), earlier: map[uint64]piece{}}
	var err error
	if j.file, err = dir.OpenFile(j.name, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
		return nil, fmt.Errorf("cannot write in %s: %w", dir.Name(), errors.Unwrap(err))
	}
	if err := j.load(); err != nil {
		j.file.Close()
		return nil, err
	}
	return j, nil
}

func (j *journal) load() error {
	// Where the file system has no locks, the export goes on without.
	if err := syscall.Flock(int(j.file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		return fmt.Errorf("another process is running this export to %s; wait for it to end", j.dir.Name())
	}
	records, err := io.ReadAll(j.file)
	if err != nil {
		return err
	}
	whole := len(records) / recordSize * recordSize
	for at := 0; at < whole; at += recordSize {
		word := func(i int) uint64 { return binary.LittleEndian.Uint64(records[at+8*i:]) }
		if at == 0 {
			j.began, j.version = time.Unix(0, int64(word(0))), word(2)
		} else {
			j.earlier[word(0)] = piece{word(1), word(2)}
		}
	}
	return j.file.Truncate(int64(whole))
}

// restart forgets any earlier run, and begins one on a version of the tree.
func (j *journal) restart(version string) error {
	clear(j.earlier)
	if err := j.file.Truncate(0); err != nil {
		return err
	}
	// File times come from a coarser clock than the process's, or from a server's.
	info, err := j.file.Stat()
	if err != nil {
		return err
	}
	return j.add(uint64(info.ModTime().UnixNano()), 0, version)
}

func pieceKey(name string, size, start int64) uint64 {
	return xxhash.Sum64(fmt.Append(nil, size, start, "/", name))
}

// has reports whether an earlier run began a file of that name and size.
func (j *journal) has(name string, size int64) bool {
	_, ok := j.earlier[pieceKey(name, size, 0)]
	return ok
}

func (j *journal) add(key, sum uint64, version string) error {
	record := make([]byte, 0, recordSize)
	for _, word := range []uint64{key, sum, xxhash.Sum64String(version)} {
		record = binary.LittleEndian.AppendUint64(record, word)
	}
	_, err := j.file.Write(record)
	return err
}

// foldsCase reports whether the destination takes names that differ in letter case for one.
func (j *journal) foldsCase() bool {
	_, err := j.dir.Lstat(strings.ToUpper(j.name))
	return err == nil
}

// partialName is short, however long the file's own name is.
func (j *journal) partialName(name string) string {
	id := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s-%x", j.name, id[:12])
}

// close keeps the journal only if a later run can use it.
func (j *journal) close(done bool) error {
	defer j.file.Close()
	if info, err := j.file.Stat(); done || err == nil && info.Size() <= recordSize {
		return j.dir.Remove(j.name)
	}
	return nil
}
