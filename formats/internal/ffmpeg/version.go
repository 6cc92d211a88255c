package ffmpeg

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"sync"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// A Version is that of ffmpeg's library libavformat, which also orders the
// builds that have no release number.
type Version struct{ Major, Minor, Micro int }

// These came with the releases that they are named for.
var (
	Release44 = Version{58, 76, 0}
	Release51 = Version{59, 27, 0}
	Release71 = Version{61, 7, 0}
)

// AtLeast reports whether v has the features of other.
func (v Version) AtLeast(other Version) bool {
	return v.Major > other.Major || v.Major == other.Major && v.Minor >= other.Minor
}

func (v Version) String() string { return fmt.Sprintf("%d.%d.%d", v.Major, v.Minor, v.Micro) }

// The first number is the one that it was built with, and the second the one that it runs with.
var libraryLine = regexp.MustCompile(`(?m)^libavformat .*/ *(\d+)\. *(\d+)\. *(\d+)`)

// installed is the answer of the last program that was asked.
var installed struct {
	sync.Mutex
	file    os.FileInfo
	version Version
}

// Version returns that of the ffmpeg on the PATH, or an error if it is too old.
func (c *Clip) Version() (Version, error) {
	path, err := lookPath(c.src, "ffmpeg")
	if err != nil {
		return Version{}, err
	}
	v, err := versionOf(path)
	switch {
	case err != nil:
		return v, fault.Transientf("%s: asking %s for its version: %w; %s", c.src.Name(), path, err, install)
	case !v.AtLeast(Release44):
		return v, source.Unsupportedf(c.src, "%s is too old; %s", path, install)
	}
	return v, nil
}

func versionOf(path string) (Version, error) {
	installed.Lock()
	defer installed.Unlock()
	file, err := os.Stat(path)
	if err != nil {
		return Version{}, err
	}
	if os.SameFile(file, installed.file) && file.ModTime().Equal(installed.file.ModTime()) {
		return installed.version, nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), stallTimeout)
	defer cancel()
	out, err := exec.CommandContext(ctx, path, "-version").Output()
	if err != nil {
		return Version{}, err
	}
	match := libraryLine.FindSubmatch(out)
	if match == nil {
		return Version{}, fmt.Errorf("its %d bytes of answer name no libavformat", len(out))
	}
	var v Version
	for i, part := range []*int{&v.Major, &v.Minor, &v.Micro} {
		*part, _ = strconv.Atoi(string(match[i+1])) // They are digits.
	}
	installed.file, installed.version = file, v
	return v, nil
}

func lookPath(src source.Source, program string) (string, error) {
	path, err := exec.LookPath(program)
	if err != nil {
		return "", source.Unsupportedf(src, "%s was not found; %s", program, install)
	}
	return path, nil
}
