package main

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	fuse "github.com/arrayfs/arrayfs/fs"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/mounts"
	"github.com/arrayfs/arrayfs/internal/node"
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
		for _, path := range append(localPaths(source, dir), localPaths(ofSplit, dir)...) {
			if info, err := os.Stat(path); path == dir || err == nil && info.IsDir() && liesIn(upper, path) {
				return nil, fault.Usagef("--overlay: %s lies in the source %s, which is only read; choose a directory outside it", dir, source)
			}
			if liesIn(path, upper) {
				return nil, fault.Usagef("--overlay: the source %s lies among the changes in %s, where it could be written; move it out, or choose another directory", path, dir)
			}
		}
	}
	return fuse.OpenOverlay(dir)
}

// localPaths returns what a source may stand for: itself, the NAME of a NAME.d in it, and
// the matches of a glob. The overlay is among those even if it is yet to be made.
func localPaths(source, overlay string) []string {
	if source == "" || strings.Contains(source, "://") {
		return nil
	}
	paths := []string{source}
	if _, err := os.Stat(source); err == nil {
		return paths
	}
	for rest := filepath.Clean(source); rest != filepath.Dir(rest); rest = filepath.Dir(rest) {
		if name, ok := strings.CutSuffix(rest, node.OpenSuffix); ok {
			if _, err := os.Stat(rest); err != nil {
				paths = append(paths, name)
			}
		}
	}
	for _, pattern := range paths {
		matches, _ := filepath.Glob(pattern)
		paths = append(paths, matches...)
		if ok, _ := filepath.Match(filepath.Clean(pattern), filepath.Clean(overlay)); ok {
			paths = append(paths, overlay)
		}
	}
	return paths
}

// liesIn reports whether path is dir or below it. Neither need exist.
func liesIn(path, dir string) bool {
	path, _ = mounts.RealPath(path)
	dir, _ = mounts.RealPath(dir)
	rest, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rest)
}
