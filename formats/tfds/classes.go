package tfds

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// maxLabels bounds the features whose files are sought.
const maxLabels = 1000

// readClasses returns the names of the classes of each label that has a file of them.
func (s *schema) readClasses(ctx context.Context, dir source.Dir) (map[string][]string, error) {
	classes := map[string][]string{}
	for _, label := range s.labels[:min(len(s.labels), maxLabels)] {
		src, err := dir.Open(ctx, label.file+".labels.txt")
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		text, err := source.ReadAll(ctx, src, maxFileSize)
		if err != nil {
			return nil, err
		}
		field := strings.ReplaceAll(label.stored, "/", ".")
		for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
			if name := strings.TrimSpace(line); name != "" {
				classes[field] = append(classes[field], name)
			}
		}
	}
	return classes, nil
}

// A label is a ClassLabel feature. Its file is named by the keys that lead to it,
// with dashes between them and dots for their slashes.
type label struct{ stored, file string }
