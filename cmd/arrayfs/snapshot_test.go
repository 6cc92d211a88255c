package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/arrayfs/arrayfs/nodes"
)

// A snapshot is a bounded look at a tree, which may claim to be of any size.
type snapshot struct {
	files map[string]excerpt
	errs  []error
	// complained is set by any error or warning.
	complained bool
	isArchive  bool
	hasShards  bool
	steps      int
}

// An excerpt is the two ends of a file.
type excerpt struct {
	size       int64
	head, tail []byte
}

const (
	excerptSize     = 32 << 10
	snapshotSteps   = 600
	snapshotEntries = 64 // of one directory
)

// openQuietly is openArgs for thousands of trees: nothing is logged, saved or left to clean up.
func openQuietly(args []string) (*nodes.Tree, error) {
	cmd := new(cobra.Command)
	options := addSourceFlags(cmd)
	if err := cmd.ParseFlags(args); err != nil {
		return nil, err
	}
	options.Cache.NoIndexes, options.Cache.Size, options.Cache.NoDisk = true, 64<<20, true
	return nodes.Open(cmd.Flags().Args(), *options)
}

type datasetInfo struct {
	Format   string
	Warnings []string
}

func describe(args []string) (info datasetInfo, err error) {
	tree, err := openQuietly(args)
	if err != nil {
		return info, err
	}
	defer tree.Close()
	text, err := fs.ReadFile(tree, "info.json")
	return info, errors.Join(err, json.Unmarshal(text, &info))
}

func takeSnapshot(args []string) *snapshot {
	s := &snapshot{files: map[string]excerpt{}, steps: snapshotSteps}
	if tree, err := openQuietly(args); s.ok(err) {
		defer tree.Close()
		s.visit(tree, ".")
	}
	return s
}

func (s *snapshot) ok(err error) bool {
	if err == nil || err == io.EOF { //nolint:errorlint // a wrapped EOF is a failure
		return true
	}
	s.errs, s.complained = append(s.errs, err), true
	return false
}

func (s *snapshot) visit(tree *nodes.Tree, name string) {
	s.steps--
	file, err := tree.Open(name)
	if !s.ok(err) {
		return
	}
	dir, isDir := file.(fs.ReadDirFile)
	if !isDir {
		s.read(name, file)
		return
	}
	s.isArchive = s.isArchive || name == "files"
	s.hasShards = s.hasShards || path.Base(name) == "shards"
	limit := snapshotEntries
	if base := path.Base(name); base == "tiles" || path.Base(path.Dir(name)) == "frames" && base != "raw" {
		limit = 1 // the same values as data.raw has
	}
	entries, err := dir.ReadDir(limit)
	s.ok(err)
	for _, entry := range entries {
		if s.steps > 0 && entry.Type() != fs.ModeSymlink {
			s.visit(tree, path.Join(name, entry.Name()))
		}
	}
}

func (s *snapshot) read(name string, file fs.File) {
	info, _ := file.Stat()
	n := min(info.Size(), excerptSize)
	e := excerpt{info.Size(), make([]byte, n), make([]byte, min(n, info.Size()-n))}
	_, headErr := file.(io.ReaderAt).ReadAt(e.head, 0)
	_, tailErr := file.(io.ReaderAt).ReadAt(e.tail, e.size-int64(len(e.tail)))
	switch {
	case !s.ok(headErr) || !s.ok(tailErr):
	case path.Base(name) == "info.json":
		var info datasetInfo
		s.complained = s.complained || json.Unmarshal(e.head, &info) == nil && len(info.Warnings) > 0
	default:
		s.files[name] = e
	}
}

func (e excerpt) equal(other excerpt) bool {
	return e.size == other.size && bytes.Equal(e.head, other.head) && bytes.Equal(e.tail, other.tail)
}

// differsWhenCut checks that every file is as it was, except that an array may
// have fewer frames, and that nothing is lost in silence.
func (s *snapshot) differsWhenCut(want *snapshot, mayBeSilent bool) error {
	for _, name := range slices.Sorted(maps.Keys(want.files)) {
		was := want.files[name]
		now, present := s.files[name]
		base := path.Base(name)
		shorter := strings.HasPrefix(base, "data.") && now.size != was.size && (base != "data.raw" || bytes.HasPrefix(was.head, now.head))
		switch {
		case present && now.equal(was):
		case want.hasShards && !strings.Contains(name, "shards/"): // later samples move up
		case present && !shorter:
			return fmt.Errorf("%s has other bytes", name)
		case !s.complained && !mayBeSilent:
			return fmt.Errorf("%s is lost or shorter, with no error or warning", name)
		}
	}
	return nil
}

// differsWhenFlipped checks the files that can still be read. A zip member whose
// name is damaged makes other samples, so there only files/ is compared.
func (s *snapshot) differsWhenFlipped(want *snapshot) error {
	for name, was := range want.files {
		if now, present := s.files[name]; present && !now.equal(was) && (!want.isArchive || strings.HasPrefix(name, "files/")) {
			return fmt.Errorf("%s has other bytes", name)
		}
	}
	return nil
}
