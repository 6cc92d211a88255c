package source

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// huggingface_hub keeps what it downloads so:
//
//	CACHE/datasets--ORG--NAME/snapshots/COMMIT/PATH  a link to the next
//	CACHE/datasets--ORG--NAME/blobs/HASH             the file, or a link to the next
//	CACHE/blobs/HA/HASH                              a file that repositories share
var inHubCache = regexp.MustCompile(`(?s)^(.*/(datasets|models|spaces)--[^/]+)/snapshots/[^/]+(/.*)?$`)

// A Repository is a Dir that may be the top of a dataset of the Hugging Face Hub.
type Repository interface {
	IsDatasetRepository() bool
}

// IsDatasetRepository implements Repository, for a snapshot in the Hub's cache.
func (d *localDir) IsDatasetRepository() bool {
	parts := inHubCache.FindStringSubmatch(filepath.Join(d.root, d.rel))
	return parts != nil && parts[2] == "datasets" && parts[3] == ""
}

// InHubCache reports whether dir is in a snapshot of the Hub's cache, whose links to blobs are followed.
func InHubCache(dir Dir) bool {
	d, ok := dir.(*localDir)
	return ok && inHubCache.MatchString(filepath.Join(d.root, d.rel))
}

// blobOf returns the blobs/ of the Hub's cache that a link leads into, and its target's path there.
func (l *Local) blobOf(link string) (blobs, rel string, ok bool) {
	parts := inHubCache.FindStringSubmatch(link)
	if parts == nil {
		return "", "", false
	}
	for _, dir := range []string{parts[1] + "/blobs", filepath.Join(parts[1], "../blobs")} {
		target, err := os.Readlink(l.uncover(link))
		if err != nil {
			break
		} else if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(link), target)
		}
		inside, isInside := strings.CutPrefix(filepath.Clean(target), dir+"/")
		if info, err := os.Lstat(l.uncover(dir)); isInside && err == nil && info.Mode().Type() == fs.ModeDir {
			blobs, rel, ok, link = dir, inside, true, target
		}
	}
	return blobs, rel, ok
}
