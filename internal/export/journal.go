package export

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"

	"github.com/cespare/xxhash/v2"
)

// A journal lies in the destination until its job is done, and has a record
// for each piece of a file that was written, little-endian:
//
//	offset  size  field
//	0       8     pieceKey
//	8       8     XXH64 of the piece
//
// Size and time alone cannot tell this job's file from one that was exported
// with other flags. A record is believed only once the piece has been read
// back, so neither it nor the piece needs an fsync.
type journal struct {
	dir     *os.Root
	name    string
	file    *os.File
	earlier map[uint64]uint64
}

const (
	recordSize = 16
	// hiddenPrefix begins the names of a journal and of its partial files.
	hiddenPrefix = ".arrayfs-export-"
)

func openJournal(dir *os.Root, job ...string) (*journal, error) {
	id := sha256.Sum256(fmt.Appendf(nil, "%q", job))
	j := &journal{dir: dir, name: fmt.Sprintf("%s%x", hiddenPrefix, id[:8]), earlier: map[uint64]uint64{}}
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
		j.earlier[binary.LittleEndian.Uint64(records[at:])] = binary.LittleEndian.Uint64(records[at+8:])
	}
	return j.file.Truncate(int64(whole))
}

func pieceKey(name string, info fs.FileInfo, start int64) uint64 {
	return xxhash.Sum64(fmt.Append(nil, info.Size(), info.ModTime().UnixNano(), start, "/", name))
}

func (j *journal) add(key, sum uint64) error {
	_, err := j.file.Write(binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, key), sum))
	return err
}

// partialName is short, however long the file's own name is.
func (j *journal) partialName(name string) string {
	id := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s-%x", j.name, id[:12])
}

// close keeps the journal only if a later run can use it.
func (j *journal) close(done bool) error {
	defer j.file.Close()
	if info, err := j.file.Stat(); done || err == nil && info.Size() == 0 {
		return j.dir.Remove(j.name)
	}
	return nil
}
