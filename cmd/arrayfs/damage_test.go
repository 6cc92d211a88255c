package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/arrayfs/arrayfs/formats/all"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/testenv"
	"github.com/arrayfs/arrayfs/internal/testenv/fixture"
)

var (
	damageTrials = flag.Int("damage.trials", 100, "how many damaged inputs TestDamage tries for each format")
	damageSeed   = flag.Uint64("damage.seed", 1, "chooses the cuts and flips of TestDamage")
)

// ffmpegShare divides the trials of a format whose every read starts a process.
const ffmpegShare = 25

// A subject is a sound fixture, and the files of it that may be damaged.
type subject struct {
	args    []string
	victims []string
	ffmpeg  bool
	want    *snapshot
}

// TestDamage cuts and flips the fixtures of every registered format.
func TestDamage(t *testing.T) {
	scratch := t.TempDir()
	if err := os.CopyFS(scratch, os.DirFS(testenv.Testdata())); err != nil {
		t.Fatal(err)
	}
	t.Chdir(scratch)
	subjects := subjectsByFormat(t)
	for _, format := range all.Formats {
		t.Run(format.Name, func(t *testing.T) {
			own := subjects[format.Name]
			if !slices.ContainsFunc(own, func(s *subject) bool { return !s.ffmpeg }) {
				testenv.Program(t, "ffmpeg")
			}
			if len(own) == 0 {
				t.Fatal("no case in testdata/*.jsonl mounts a sound source of this format")
			}
			random := rand.New(rand.NewPCG(*damageSeed, xxhash.Sum64String(format.Name)))
			tried := 0
			for spent := 0; spent < *damageTrials && !t.Failed(); tried++ {
				s := own[random.IntN(len(own))]
				if spent++; s.ffmpeg {
					spent += ffmpegShare
				}
				s.try(t, format.Name, random, tried%3 == 0)
			}
			t.Logf("%d damaged inputs from %d fixtures", tried, len(own))
		})
	}
}

func subjectsByFormat(t *testing.T) map[string][]*subject {
	subjects, seen := map[string][]*subject{}, map[string]bool{}
	for _, c := range fixture.All(t) {
		key := strings.Join(c.Args, " ")
		if c.Exit != 0 || seen[key] {
			continue
		}
		seen[key] = true
		if info, err := describe(c.Args); err == nil && len(info.Warnings) == 0 {
			if victims := victimsOf(c.Args); len(victims) > 0 {
				subjects[info.Format] = append(subjects[info.Format], &subject{args: c.Args, victims: victims, ffmpeg: c.NeedsFFmpeg()})
			}
		}
	}
	return subjects
}

// victimsOf returns the files that args name or lead into, and those beside a header.
func victimsOf(args []string) (files []string) {
	for _, arg := range args {
		pattern, _, _ := strings.Cut(arg, ".d/")
		if ext := filepath.Ext(pattern); ext == ".hdr" || ext == ".xml" {
			pattern = filepath.Dir(pattern)
		}
		matches, _ := filepath.Glob(pattern)
		for _, match := range matches {
			_ = filepath.WalkDir(match, func(name string, _ fs.DirEntry, _ error) error {
				if info, err := os.Lstat(name); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
					files = append(files, name)
				}
				return nil
			})
		}
	}
	return files
}

func (s *subject) try(t *testing.T, format string, random *rand.Rand, cut bool) {
	if s.want == nil {
		s.want = takeSnapshot(s.args)
	}
	victim := s.victims[random.IntN(len(s.victims))]
	sound := readFile(t, victim)
	defer replaceFile(t, victim, sound)
	at, damaged := placeIn(random, len(sound)), slices.Clone(sound)
	what := fmt.Sprintf("%s with %s cut at %d", s.args, victim, at)
	if cut {
		damaged = damaged[:at]
	} else {
		damaged[at] ^= []byte{1 << random.IntN(8), 0xff, byte(1 + random.IntN(255))}[random.IntN(3)]
		what = fmt.Sprintf("%s with byte %d of %s set to %#x", s.args, at, victim, damaged[at])
	}
	replaceFile(t, victim, damaged)

	watchdog := time.AfterFunc(hangLimit, func() {
		debug.SetTraceback("all")
		panic(what + " hangs")
	})
	defer watchdog.Stop()
	var got *snapshot
	if look := func() { got = takeSnapshot(s.args) }; mayAskForMuch(victim) {
		look()
	} else {
		testenv.LimitAllocation(t, what, look)
	}
	err := errors.Join(slices.DeleteFunc(got.errs, func(err error) bool { return !errors.Is(err, fault.ErrPanic) })...)
	switch {
	case err != nil:
	case cut && !cutChangesMeaning(victim):
		err = got.differsWhenCut(s.want, unbounded[format])
	case !cut && hasChecksums(format, victim):
		err = got.differsWhenFlipped(s.want)
	}
	if err != nil {
		t.Errorf("%s: %v", what, err)
	}
}

// placeIn favours the two ends of a file, where most metadata lies.
func placeIn(random *rand.Rand, size int) int {
	near := random.IntN(min(size, 16<<random.IntN(8)))
	return []int{near, size - 1 - near, random.IntN(size), random.IntN(size)}[random.IntN(4)]
}

// cutChangesMeaning reports the files whose start is a sound file with other values.
func cutChangesMeaning(name string) bool {
	switch filepath.Ext(name) {
	case ".hdr": // lines of text, each of them optional
		return true
	case ".jsonl", ".csv", ".tsv": // the last line needs no end
		return true
	case ".h264", ".hevc", ".m2v": // nothing shows that frames from before the last are missing
		return true
	case ".bl2": // shape and type lie in the trailer, and without them it is a flat array
		return true
	case ".tvips": // the scan's first frame shows only once a whole row has followed
		return true
	}
	return slices.Contains([]string{
		"crlf.ppm",  // only its length says that LF is no pixel
		"links.tar", // a later member replaces an earlier one
		"piped.wav", // its writer could not go back to state the length
	}, filepath.Base(name)) || isPlainPNM(name)
}

// isPlainPNM reports a picture in decimal text, whose last number may lose a digit.
func isPlainPNM(name string) bool {
	data, _ := os.ReadFile(name)
	return bytes.HasPrefix(data, []byte("P2")) || bytes.HasPrefix(data, []byte("P3"))
}

// mayAskForMuch reports files that can be short and sound and yet need all that
// docs/limits.md allows: a zstd window, or the canvas of an animation.
func mayAskForMuch(name string) bool {
	return filepath.Ext(name) == ".zst" || filepath.Base(name) == "animated.webp"
}

// unbounded formats declare no length, so a cut between two records leaves a sound file.
var unbounded = map[string]bool{"arrow": true, "tfrecord": true, "tar": true, "tenbin": true, "fits": true, "mat": true, "raw": true, "h264": true, "hevc": true, "mpegvideo": true}

// hasChecksums reports whether a checksum covers every stored value of a file.
func hasChecksums(format, name string) bool {
	return slices.Contains([]string{"tfrecord", "zip", "7z", "rar", "npz", "png"}, format) && !strings.HasSuffix(name, ".json") ||
		slices.Contains([]string{".gz", ".xz", ".bz2"}, filepath.Ext(name))
}

// replaceFile writes a new file, since ext4 flushes one that is truncated and rewritten.
func replaceFile(t testing.TB, name string, data []byte) {
	t.Helper()
	_ = os.Remove(name) // it may not exist yet
	writeFile(t, name, data)
}

// TestImpostors puts what a failed download leaves under every format's names.
func TestImpostors(t *testing.T) {
	dir := t.TempDir()
	for _, impostor := range []struct{ content, called string }{
		{"", "empty"},
		{"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a2146\nsize 12345\n", "Git LFS pointer"},
		{"version https://git-lfs.github.com/spec/v1\r\noid sha256:4d7a2146\r\nsize 12345\r\n", "Git LFS pointer"},
		{"<!DOCTYPE html>\n<html><head><title>404</title></head><body>Not Found</body></html>\n", "HTML"},
		{"\ufeff\r\n<HTML><BODY>Sign in" + strings.Repeat("<P>padding</P>", 1000) + "</BODY></HTML>", "HTML"},
		{`<?xml version="1.0"?><Error><Code>AccessDenied</Code></Error>`, "error message"},
	} {
		for _, format := range all.Formats {
			for _, extension := range format.Extensions {
				if format.Name == "tfrecord" && impostor.content == "" {
					continue // a writer that got no records leaves just that
				}
				name := filepath.Join(dir, "data"+extension)
				replaceFile(t, name, []byte(impostor.content))
				_, err := describe([]string{name})
				if err == nil || statusOf(err) != exitUnsupported || !strings.Contains(err.Error(), name+": ") ||
					!strings.Contains(err.Error(), impostor.called) {
					t.Errorf("%.30q as %s gives %v, want it called %q", impostor.content, extension, err, impostor.called)
				}
			}
		}
	}
}
