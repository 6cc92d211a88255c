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
)

// Survey implements Surveyed. The times of directories count, since they move
// when a chunk is deleted.
func (d *localDir) Survey(context.Context) (Origin, error) {
	s := survey{left: maxSurveyed, seen: map[identity]bool{}}
	if file, err := d.open("."); err == nil {
		if isNetwork(int(file.Fd())) {
			s.left = maxSurveyedOnNetwork
		}
		file.Close()
	}
	live := *d
	live.snapshot = time.Time{} // What was written since then fails its own reads, not every stat.
	err := s.visit(&live)
	if s.left < 0 {
		s.ModTime = time.Now()
	}
	return s.Origin, err
}

type survey struct {
	Origin
	left int
	seen map[identity]bool // directories, since links may form a cycle
}

func (s *survey) visit(d *localDir) error {
	if s.seen[identityOf(d.info)] {
		return nil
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
			err = s.visit(d.below(entry.Name(), at))
		case err == nil:
			s.Origin = s.With(Origin{ModTime: at.info.ModTime(), Denied: at.denied})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
