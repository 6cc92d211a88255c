package main

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	fuse "github.com/arrayfs/arrayfs/fs"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/mounts"
)

func addOverlayFlag(cmd *cobra.Command, dir *string) {
	cmd.Flags().StringVar(dir, "overlay", "", "let programs write in the mount, and keep their changes in `DIR`")
}

// openOverlay returns nil if dir is empty. It refuses a place where writing
// would change a source, or where the mount would hold itself.
func openOverlay(dir, point string, sources []string) (*fuse.Overlay, error) {
	if dir == "" {
		return nil, nil
	}
	upper := filepath.Join(dir, fuse.UpperDir)
	if liesIn(dir, point) || liesIn(point, upper) {
		return nil, fault.Usagef("--overlay: %s and the mount point lie one in the other; choose a directory beside the mount point", dir)
	}
	for _, source := range sources {
		_, ofSplit, _ := strings.Cut(source, "=")
		for _, path := range []string{source, ofSplit} {
			if path == "" || strings.Contains(path, "://") {
				continue
			}
			if info, err := os.Stat(path); err == nil && info.IsDir() && liesIn(upper, path) {
				return nil, fault.Usagef("--overlay: %s lies in the source %s, which is only read; choose a directory outside it", dir, path)
			}
			if liesIn(path, upper) {
				return nil, fault.Usagef("--overlay: the source %s lies among the changes in %s, where it could be written; move it out, or choose another directory", path, dir)
			}
		}
	}
	return fuse.OpenOverlay(dir)
}

// liesIn reports whether path is dir or below it. Neither need exist.
func liesIn(path, dir string) bool {
	path, _ = mounts.RealPath(path)
	dir, _ = mounts.RealPath(dir)
	rest, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rest)
}
