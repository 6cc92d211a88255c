package source

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/arrayfs/arrayfs/internal/fault"
)

// These bound the entries that a survey asks about, to about a second's worth.
const (
	maxSurveyed          = 200_000
	maxSurveyedOnNetwork = 5_000
	// maxSized is lower, since df waits for it.
	maxSized = 50_000
)

// Survey implements Surveyed. The times of directories count, since they move
// when a chunk is deleted.
func (d *localDir) Survey(ctx context.Context) (Origin, error) {
	s, err := d.survey(ctx, maxSurveyed)
	if s.left < 0 {
		s.ModTime = time.Now()
	}
	return s.Origin, err
}

// survey visits up to limit entries below d.
func (d *localDir) survey(ctx context.Context, limit int) (*survey, error) {
	s := &survey{left: limit, seen: map[identity]bool{}}
	if file, err := d.open("."); err == nil {
		if isNetwork(int(file.Fd())) {
			s.left = maxSurveyedOnNetwork
		}
		file.Close()
	}
	live := *d
	live.snapshot = time.Time{} // What was written since then fails its own reads, not every stat.
	return s, s.visit(ctx, &live)
}

type survey struct {
	Origin
	size int64
	left int
	seen map[identity]bool // directories, since links may form a cycle
}

func (s *survey) visit(ctx context.Context, d *localDir) error {
	if s.seen[identityOf(d.info)] || ctx.Err() != nil {
		return ctx.Err()
	}
	s.seen[identityOf(d.info)] = true
	s.Origin = s.With(d.Traits().Origin)
	entries, err := d.entries(s.left + 1)
	if errors.Is(err, fs.ErrPermission) { // Its files may open by name, but cannot be counted.
		s.left = -1
		return nil
	} else if err != nil {
		return err
	}
	for _, entry := range entries {
		if s.left--; s.left < 0 {
			break
		}
		at, err := d.step(found{denied: d.denied}, entry.Name())
		switch {
		case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission), errors.Is(err, fault.ErrUnsupported):
			continue // It gives no bytes.
		case err == nil && at.info.IsDir():
			err = s.visit(ctx, d.below(entry.Name(), at))
		case err == nil:
			s.Origin = s.With(Origin{ModTime: at.info.ModTime(), Denied: at.denied})
			s.size += at.info.Size()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Sized is a Dir that can add up the files below it.
type Sized interface {
	// SizeBelow returns their bytes, or 0 where counting would take long.
	SizeBelow(ctx context.Context) (int64, error)
}

// SizeBelow returns the bytes of the files below dir, or 0 if that is unknown.
func SizeBelow(ctx context.Context, dir Dir) (int64, error) {
	if sized, ok := dir.(Sized); ok {
		return sized.SizeBelow(ctx)
	}
	return 0, nil
}

// SizeBelow implements Sized.
func (d *localDir) SizeBelow(ctx context.Context) (int64, error) {
	s, err := d.survey(ctx, maxSized)
	if err != nil || s.left < 0 {
		return 0, err
	}
	return s.size, nil
}
