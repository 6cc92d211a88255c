// Package datafiles finds the files of each split of a repository, in the order in
// which load_dataset of the Hugging Face datasets library (version 5) reads them.
// It reads listings, and no file. Start at Resolve.
package datafiles

import (
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/datasets/internal/card"
	"github.com/arrayfs/arrayfs/datasets/internal/listing"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/names/shardname"
)

// maxFiles bounds the files of all splits together.
const maxFiles = 2_000_000

// ErrConfig marks a config whose paths cannot be followed, as opposed to a folder that cannot be listed.
var ErrConfig = fault.Unsupportedf("bad config")

type configError struct{ error }

func (configError) Unwrap() error { return ErrConfig }

func refusef(format string, args ...any) error { return configError{fmt.Errorf(format, args...)} }

// A Split is some files of one kind.
type Split struct {
	Name  string
	Kind  Kind
	Files []string
	// LeftOut are data files of other kinds that the library would try to read with these.
	LeftOut []string
	// Unnamed is set where no name spoke of a split, so that this one has all the files.
	Unnamed bool
	// Picked is set where a card may take only some shards of a counted set, on purpose.
	Picked bool
}

// Resolve returns the splits of a config. Those that a card declares may have no files, and
// may have the shards that isShard accepts by their names, of formats which the library lacks.
func Resolve(ctx context.Context, tree *listing.Tree, config card.Config, isShard func(name string) bool) (splits []Split, err error) {
	m, dir := &matcher{tree: tree}, path.Clean(config.Dir)
	if config.Splits == nil {
		splits, err = m.infer(ctx, dir)
		for i := range splits {
			splits[i].keepOneKind()
			splits[i].LeftOut = keep(splits[i].LeftOut, func(file string) bool { return hasKind(file, Zip) })
		}
		return splits, err
	}
	total := 0
	for _, declared := range config.Splits {
		split := Split{Name: declared.Name, Picked: slices.ContainsFunc(declared.Patterns, picksByNumber)}
		for _, pattern := range declared.Patterns {
			files, err := m.match(ctx, dir, pattern)
			if total += len(files); err != nil {
				return nil, err
			} else if total > maxFiles {
				return nil, refusef("its splits are past the limit of %d files", maxFiles)
			}
			split.Files = append(split.Files, files...)
		}
		switch others, data := keep(split.Files, isShard), keep(split.Files, IsData); {
		case len(others) > len(data):
			split.Kind, split.Files = Other, others
		case data == nil:
			split.Kind = Loose
		default:
			split.keepOneKind()
		}
		splits = append(splits, split)
	}
	return splits, nil
}

func picksByNumber(pattern string) bool {
	before, _, found := strings.Cut(path.Base(pattern), "*")
	return !found || strings.ContainsAny(before, "0123456789?[")
}

func keep(files []string, accepts func(string) bool) (kept []string) {
	for _, file := range files {
		if accepts(file) {
			kept = append(kept, file)
		}
	}
	return kept
}

// infer tries the ways in which names tell splits, and takes the first that finds any.
// The first way needs only one listing.
func (m *matcher) infer(ctx context.Context, dir string) ([]Split, error) {
	files, err := m.match(ctx, dir, "data/*")
	if splits := pushed(keep(files, IsData)); splits != nil || err != nil {
		return splits, err
	}
	files, err = m.match(ctx, dir, "**")
	return byKeywords(dir, keep(files, IsData)), err
}

func byKeywords(dir string, files []string) []Split {
	inside := func(file string) string { return strings.TrimPrefix(file, dir+"/") }
	for _, forms := range [][]string{folderForms, fileForms} {
		var splits []Split
		for _, known := range shardname.Splits {
			split := Split{Name: known.Name}
			for _, keyword := range known.Keywords {
				candidates := keep(files, func(file string) bool { return strings.Contains(inside(file), keyword) })
				// A file that fits two forms is read twice, as it is by the library.
				for i := 0; i < len(forms) && candidates != nil; i++ {
					form := regexp.MustCompile(strings.NewReplacer("WORD", keyword, "SEP", "[-._ 0-9]").Replace(forms[i]))
					split.Files = append(split.Files, keep(candidates, func(file string) bool { return form.MatchString("/" + inside(file)) })...)
				}
			}
			if split.Files != nil {
				splits = append(splits, split)
			}
		}
		if splits != nil {
			return splits
		}
	}
	if len(files) == 0 {
		return nil
	}
	return []Split{{Name: card.DefaultSplit, Files: files, Unnamed: true}}
}

// These are the places of a keyword in the name of a folder and of a file, in the order of their files.
var (
	folderForms = []string{`/WORD/`, `/WORDSEP[^/]*/`, `SEPWORD/`, `SEPWORDSEP[^/]*/`}
	fileForms   = []string{`/WORDSEP[^/]*$`, `SEPWORDSEP[^/]*$`}
)

var counted = regexp.MustCompile(`(?s)^(.+?)-\d{5}-of-\d{5}.*\.`)

// pushed finds the files that push_to_hub writes: data/SPLIT-00000-of-00003.parquet.
// Beside those, a name that the library refuses, such as test-hard, is a split too.
func pushed(files []string) (splits []Split) {
	if !slices.ContainsFunc(files, func(file string) bool { return shardname.Pushed(path.Base(file)) != "" }) {
		return nil
	}
	named := map[string][]string{}
	for _, file := range files {
		if parts := counted.FindStringSubmatch(path.Base(file)); parts != nil {
			named[parts[1]] = append(named[parts[1]], file)
		}
	}
	for _, name := range slices.SortedFunc(maps.Keys(named), shardname.CompareSplits) {
		splits = append(splits, Split{Name: name, Files: named[name]})
	}
	return splits
}
