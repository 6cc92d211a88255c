package video

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/ffmpeg"
	"github.com/arrayfs/arrayfs/formats/internal/formattest"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/testenv"
)

const (
	frameCount = 90
	frameSize  = 64 * 48 * 3
	h264       = "-c:v libx264 -preset veryfast -pix_fmt yuv420p -g 12 -bf 3 -sc_threshold 0 -b_strategy 0"
	uneven     = ` -vf settb=1/1000,setpts=N*40+floor(N/7)*333+mod(N*17\,13) PASSTHROUGH -enc_time_base 1/1000`
)

// run runs ffmpeg, with its own spelling of the option that PASSTHROUGH stands for.
func run(t *testing.T, options string, paths ...string) []byte {
	t.Helper()
	passthrough := "-vsync passthrough"
	if version(t).AtLeast(ffmpeg.Release51) {
		passthrough = "-fps_mode passthrough"
	}
	args := strings.Fields("-v error " + strings.ReplaceAll(options, "PASSTHROUGH", passthrough))
	for _, path := range paths {
		args[slices.Index(args, "PATH")] = path
	}
	out, err := exec.Command("ffmpeg", args...).Output()
	if err != nil {
		t.Fatalf("ffmpeg %s: %v", args, err)
	}
	return out
}

func version(t *testing.T) ffmpeg.Version {
	t.Helper()
	testenv.Program(t, "ffmpeg")
	v, err := ffmpeg.NewClip(nil, source.Bytes("a", nil), "").Version()
	if err != nil {
		t.Fatal(err)
	}
	return v
}

// write returns the file that ffmpeg makes, given the options before its name.
func write(t *testing.T, name, options string, paths ...string) []byte {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	run(t, options+" PATH", append(paths, path)...)
	clip, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return clip
}

func save(t *testing.T, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// decode returns the frames that ffmpeg gives for a clip.
func decode(t *testing.T, name string, clip []byte, pixelFormat string) []byte {
	t.Helper()
	return run(t, "-i PATH PASSTHROUGH -f rawvideo -pix_fmt "+pixelFormat+" -", save(t, name, clip))
}

// encode makes a clip, and returns it with its frames.
func encode(t *testing.T, name, options string) (clip, frames []byte) {
	t.Helper()
	clip = write(t, name, fmt.Sprintf("-f lavfi -i testsrc2=s=64x48:r=25,noise=alls=9:allf=t -frames:v %d %s", frameCount, options))
	return clip, decode(t, name, clip, "rgb24")
}

// open has a cache of one frame, so that every read is decoded.
func open(t *testing.T, name string, clip []byte) *formats.Array {
	t.Helper()
	env := formattest.Env(MP4, Matroska, AVI, MPEG, MPEGTS)
	env.Cache = cache.New(frameSize)
	ds, err := env.Open(t.Context(), formattest.Input(name, clip), "")
	if err != nil {
		t.Fatal(err)
	}
	return ds.(*formats.Array)
}

func checkFrame(ctx context.Context, a *formats.Array, frames []byte, i int) error {
	got, err := source.ReadAll(ctx, a.Data.Frame(int64(i)), frameSize)
	if err == nil && !bytes.Equal(got, frames[i*frameSize:][:frameSize]) {
		return fmt.Errorf("frame %d differs from ffmpeg's", i)
	}
	return err
}

func TestFramesAreExactInAnyOrder(t *testing.T) {
	for name, options := range map[string]string{
		"uneven.mp4":   h264 + uneven,
		"uneven.mkv":   h264 + uneven + " -output_ts_offset 100",
		"uneven.ts":    h264 + uneven,
		"open-gop.mp4": h264 + " -x264-params open-gop=1",
		"mpeg4.avi":    "-c:v mpeg4 -bf 2 -g 12",
		"repeated.mkv": "-c:v ffv1 -g 5 -vf setpts=floor(N/2) PASSTHROUGH",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			clip, frames := encode(t, name, options)
			a := open(t, name, clip)
			if got, want := a.Data.Shape(), []int64{frameCount, 48, 64, 3}; !slices.Equal(got, want) || len(a.Warnings) > 0 {
				t.Fatalf("the shape is %d, want %d; warnings: %v", got, want, a.Warnings)
			}
			order := append([]int{frameCount - 1, 60, 59}, rand.New(rand.NewPCG(uint64(len(name)), 0)).Perm(frameCount)[:3]...)
			for _, i := range order {
				if err := checkFrame(t.Context(), a, frames, i); err != nil {
					t.Errorf("in the order %d: %v", order, err)
				}
			}
		})
	}
}

func TestDamageFailsOnlyFramesUpToTheNextKeyFrame(t *testing.T) {
	t.Parallel()
	clip, frames := encode(t, "a.mkv", "-c:v ffv1 -level 3 -slicecrc 1 -g 10 -write_crc32 0")
	clip[len(clip)*45/frameCount] ^= 0xff
	a := open(t, "a.mkv", clip)
	if err := checkFrame(t.Context(), a, frames, 49); !errors.Is(err, fault.ErrDamaged) {
		t.Errorf("frame 49: got %v, want damage", err)
	}
	if err := errors.Join(checkFrame(t.Context(), a, frames, 39), checkFrame(t.Context(), a, frames, 50)); err != nil {
		t.Error(err)
	}
}

func TestSeekGoesNoFurtherBackThanTheKeyFrame(t *testing.T) {
	clip, frames := encode(t, "a.mp4", h264)
	a, dir := open(t, "a.mp4", clip), t.TempDir()
	stamps := filepath.Join(dir, "stamps")
	// The script gives the real ffmpeg a file for its notes too, and then runs it as asked.
	script := fmt.Sprintf("#!/bin/sh\n[ $1 = -version ] || FFREPORT=file=/dev/null %[1]q \"$@\" 4>>%[2]q >/dev/null\nexec %[1]q \"$@\"\n", testenv.Program(t, "ffmpeg"), stamps)
	if err := os.WriteFile(filepath.Join(dir, "ffmpeg"), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	if err := checkFrame(t.Context(), a, frames, 77); err != nil {
		t.Fatal(err)
	}
	notes, err := os.ReadFile(stamps)
	if got, want := bytes.Count(notes, []byte(" pts:")), frameCount-72; got != want {
		t.Errorf("%d frames were decoded, want the %d from the key frame on: %v", got, want, err)
	}
}
