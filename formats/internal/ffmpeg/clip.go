// Package ffmpeg runs an installed ffmpeg on the bytes of one source, with a
// bound on the processes that all sources use together.
//
// A Clip is the input. Clip.Run makes one pass over it, and a Stream serves its
// decoded frames or samples in any order. Sound uses both for audio.
// All are safe for concurrent use.
package ffmpeg

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

const (
	// maxCopy bounds a clip that has to be copied to a temporary file.
	maxCopy   = 64 << 30
	inputPath = "/dev/fd/3"
)

// A Clip is a source as ffmpeg's input. ffmpeg needs to seek, so it gets a
// descriptor and a range: of the local file that holds the source, or else of
// a copy that has no name.
type Clip struct {
	rt      *resources.Runtime
	src     source.Source
	demuxer string
	// edit, if set, makes the copy.
	edit func(dst io.Writer, src io.Reader) error

	// opening is a lock whose waiters can leave, since a copy may take long.
	opening chan struct{}
	// released tells closeWhenIdle that the last user has left.
	released chan struct{}
	file     *os.File
	offset   int64
	copied   bool

	mu     sync.Mutex
	isOpen bool
	users  int
}

// NewClip returns src as input for one of ffmpeg's demuxers. That is never
// guessed, so that no content can act as a playlist.
func NewClip(rt *resources.Runtime, src source.Source, demuxer string) *Clip {
	return &Clip{rt: rt, src: src, demuxer: demuxer, opening: make(chan struct{}, 1), released: make(chan struct{}, 1)}
}

// Edited returns the clip as edit copies it, which must keep its length.
func (c *Clip) Edited(edit func(dst io.Writer, src io.Reader) error) *Clip {
	edited := NewClip(c.rt, c.src, c.demuxer)
	edited.edit = edit
	return edited
}

// Source returns the clip's bytes.
func (c *Clip) Source() source.Source { return c.src }

// arguments name the input. They hold nothing from the dataset.
func (c *Clip) arguments() []string {
	url := fmt.Sprintf("subfile,,start,%d,end,%d,,:%s", c.offset, c.offset+c.src.Size(), inputPath)
	return []string{"-protocol_whitelist", "subfile,file", "-f", c.demuxer, "-i", url}
}

// hold makes file and offset valid until release.
func (c *Clip) hold(ctx context.Context) error {
	select {
	case c.opening <- struct{}{}:
		defer func() { <-c.opening }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if c.retain() {
		return nil
	}
	start := time.Now()
	if err := c.open(ctx); err != nil {
		return err
	}
	linger := 2*time.Second + 20*time.Since(start) // A costly copy is worth keeping.
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.isOpen = c.rt.Workers.Go(func(ctx context.Context) { c.closeWhenIdle(ctx, linger) }); !c.isOpen {
		c.file.Close()
		return context.Canceled
	}
	c.users = 1
	return nil
}

// retain is hold for a clip that is open. It reports whether it is.
func (c *Clip) retain() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.isOpen {
		c.users++
	}
	return c.isOpen
}

func (c *Clip) release() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.users--; c.users == 0 && len(c.released) == 0 {
		c.released <- struct{}{}
	}
}

func (c *Clip) closeWhenIdle(ctx context.Context, linger time.Duration) {
	for closed := false; !closed; {
		<-c.released
		select {
		case <-time.After(linger):
		case <-ctx.Done():
		}
		c.mu.Lock()
		if closed = c.users == 0 && len(c.released) == 0; closed {
			c.file.Close()
			c.isOpen = false
		}
		c.mu.Unlock()
	}
}

func (c *Clip) open(ctx context.Context) (err error) {
	if err := source.CheckRange(c.src, 0, 1); err != nil { // To ffmpeg an empty range has no end.
		return err
	}
	if c.edit == nil {
		if c.file, c.offset, err = source.OnDisk(c.src); c.file != nil || err != nil {
			return err
		}
	}
	if c.src.Size() > maxCopy {
		return source.Unsupportedf(c.src, "ffmpeg needs a copy of it, and it is past the limit of %d bytes; extract or download it first", maxCopy)
	}
	c.copied = true
	c.file, err = c.copy(ctx)
	if _, fromDisk := errors.AsType[*os.PathError](err); fromDisk {
		return fault.Transientf("%s: copying it for ffmpeg: %w; set TMPDIR to a directory with room", c.src.Name(), err)
	}
	return err
}

func (c *Clip) copy(ctx context.Context) (*os.File, error) {
	file, err := os.CreateTemp("", "arrayfs-clip-")
	if err != nil {
		return nil, err
	}
	if err = os.Remove(file.Name()); err == nil && c.edit != nil {
		err = c.edit(file, source.NewReader(ctx, c.src))
	} else if err == nil {
		// The bare Writer keeps io from choosing its own, small buffer.
		_, err = io.CopyBuffer(struct{ io.Writer }{file}, source.NewReader(ctx, c.src), make([]byte, min(c.src.Size(), 1<<20)))
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// unchanged fails if the file that ffmpeg reads is no longer the source.
func (c *Clip) unchanged(ctx context.Context) error {
	if c.copied {
		return nil
	}
	var first [1]byte
	return source.ReadFull(ctx, c.src, first[:], 0)
}
