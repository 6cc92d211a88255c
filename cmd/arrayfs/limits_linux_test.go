package main

import (
	"archive/tar"
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
)

// capped runs arrayfs in dir with 512 MiB of memory and 10 seconds of CPU. The
// race detector needs more of both.
func capped(t *testing.T, dir string, args ...string) outcome {
	caps := "ulimit -d 524288 && ulimit -t 10"
	if build, ok := debug.ReadBuildInfo(); ok && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		caps = "ulimit -t 100"
	}
	cmd := command(t, "sh", append([]string{"-c", caps + ` && exec arrayfs "$@"`, "sh"}, args...)...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOMAXPROCS=2") // each thread's stack counts
	return finish(t, cmd)
}

func wrapped(data []byte, times int, wrap func([]byte) []byte) []byte {
	for range times {
		data = wrap(data)
	}
	return data
}

func nestedTar(depth int) []byte {
	return wrapped(tarOf(contents{"end": []byte("end")}), depth, func(inner []byte) []byte { return tarOf(contents{"a": inner}) })
}

// tarWithLongHeader claims a pax header of 1 GiB.
func tarWithLongHeader() []byte {
	data := tarOf(contents{"a": nil})
	copy(data[124:], fmt.Sprintf("%011o", 1<<30))
	copy(data[148:], "        x")
	sum := 0
	for _, b := range data[:512] {
		sum += int(b)
	}
	copy(data[148:], fmt.Sprintf("%06o\x00", sum))
	return data
}

func pngClaiming(side uint32) []byte {
	data := []byte("\x89PNG\r\n\x1a\n")
	size := binary.BigEndian.AppendUint32(nil, side)
	for _, chunk := range [][]byte{slices.Concat([]byte("IHDR"), size, size, []byte{8, 6, 0, 0, 0}), []byte("IDAT\x78\x9c"), []byte("IEND")} {
		data = append(binary.BigEndian.AppendUint32(data, uint32(len(chunk)-4)), chunk...)
		data = binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(chunk))
	}
	return data
}

func nestedGroups(depth int) contents {
	groups := contents{}
	for i := range depth {
		groups["a.zarr/"+strings.Repeat("g/", i)+".zgroup"] = []byte(`{"zarr_format": 2}`)
	}
	return groups
}

func TestInputPastALimitIsRefusedCheaply(t *testing.T) {
	const deep = 1_000_000
	repeat := func(text string, n int) []byte { return bytes.Repeat([]byte(text), n) }
	for _, c := range []struct {
		name  string
		files contents
		// args follow `arrayfs cat`, whose error or warning must match said.
		args, said string
	}{
		{"archives in archives", contents{"a.tar": nestedTar(33)}, "a.tar --path " + strings.Repeat("files/a.d/", 33) + "files/end", "limit of 32"},
		{"streams in streams", contents{"a.tar.gz": wrapped(nestedTar(0), 5, gzipOf)}, "a.tar.gz --path files/end", "more than 4 times"},
		{"groups in groups", nestedGroups(70), "a.zarr --path " + strings.Repeat("g/", 69) + "info.json", "64"},
		{"a long name", contents{"a.tar": tarOf(contents{"a": nil, string(repeat("n", 1001)): nil})}, "a.tar --path files/" + string(repeat("n", 1001)), "1000|too long"},
		{"a long path", contents{"a.tar": tarOf(contents{"a": nil, string(repeat("d/", 100_000)) + "a": nil})}, "a.tar --path files/d", "4095|too long"},
		{"a long tar header", contents{"a.tar": tarWithLongHeader()}, "a.tar --path info.json", "limit"},
		{"a long npy header", contents{"a.npy": npyOf(string(repeat(" ", 5<<20)), "", nil)}, "a.npy --path info.json", "limit"},
		{"a deep npy header", contents{"a.npy": npyOf(string(repeat("[", deep)), "", nil)}, "a.npy --path info.json", "deep|nest"},
		{"a long safetensors header", contents{"a.safetensors": []byte("\x00\x00\x00\x00\x01\x00\x00\x00{}")}, "a.safetensors --path info.json", "limit|cut short"},
		{"many axes", contents{"a.npy": npyOf("'|u1'", string(repeat("1,", 65)), []byte{0})}, "a.npy --path info.json", "64"},
		{"a size that overflows", contents{"a.npy": npyOf("'|u1'", "4294967296, 4294967296", nil)}, "a.npy --path info.json", "limit|too large"},
		{"a large item", contents{"a.npy": npyOf("'|S4000000000'", "1,", nil)}, "a.npy --path info.json", "S4000000000"},
		{"a large chunk", contents{"a.zarr/.zarray": zarrayOf("1", "8589934592"), "a.zarr/0": gzipOf([]byte{1})}, "a.zarr --path data.raw", "limit"},
		{"a chunk that inflates", contents{"a.zarr/.zarray": zarrayOf("1", "1"), "a.zarr/0": bytes.Repeat(gzipOf(make([]byte, 1<<20)), 4096)}, "a.zarr --path data.raw", "more|longer"},
		{"a large picture", contents{"a.png": pngClaiming(1 << 20)}, "a.png --path data.raw", "limit|cut short|cannot hold"},
		{"deep JSON", contents{"a.zarr/.zarray": zarrayOf("1", "1"), "a.zarr/.zattrs": append([]byte(`{"a":`), repeat("[", deep)...)}, "a.zarr --path absent", "512"},
		{"a deep spec", contents{"a.tfrecord": nil, "spec.json": repeat(`{"a":`, deep)}, "--spec spec.json a.tfrecord --path info.json", "depth"},
		{"deep msgpack", contents{"a.msgpack": append(repeat("\x91", deep), 0)}, "a.msgpack --path data.json", "512"},
		{"deep CBOR", contents{"a.cbor": append(repeat("\x81", deep), 0)}, "a.cbor --path data.json", "512"},
		{"a long msgpack list", contents{"a.msgpack": []byte("\xdd\xff\xff\xff\xff\x00")}, "a.msgpack --path data.json", "cut short|ends"},
		{"a deep pickle", contents{"a.pkl": slices.Concat([]byte("\x80\x02N"), repeat("\x85", deep), []byte("."))}, "a.pkl --path data.json", "deep|nest"},
		{"a pickle that doubles", contents{"a.pkl": slices.Concat([]byte("\x80\x02N"), repeat("2\x86", 100), []byte("."))}, "a.pkl --path data.json", "limit"},
		{"a pickle that holds itself", contents{"a.pkl": []byte("\x80\x02]q\x00h\x00a.")}, "a.pkl --path data.json", "itself|deep|nest"},
		{"a cycle of links", contents{"a.tar": tarOf(nil, symlinkHeader("a", "b"), symlinkHeader("b", "a"))}, "a.tar --path files/a", "too many levels"},
		{"a cycle of hard links", contents{"a.tar": tarOf(contents{"c": nil}, tar.Header{Typeflag: tar.TypeLink, Name: "a", Linkname: "a"})}, "a.tar --path files/a", "link"},
		{"a wide brace range", nil, "a-{0..999999}-{0..999999}.tar --path info.json", "1000000|1,000,000"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			got := capped(t, writeAll(t, c.files), append([]string{"cat"}, strings.Fields(c.args)...)...)
			if got.status < exitFailure || got.status > exitDamaged || strings.Contains(got.stderr, "goroutine") ||
				!regexp.MustCompile(c.said).MatchString(got.stderr) {
				t.Errorf("exit status %d with %.600q, want a refusal that says %q", got.status, got.stderr, c.said)
			}
		})
	}
}

func TestInputAtALimitIsRead(t *testing.T) {
	t.Parallel()
	name := strings.Repeat("n", 1000)
	files := nestedGroups(64)
	files["nested.tar"], files["a.tar.gz"] = nestedTar(32), wrapped(nestedTar(0), 4, gzipOf)
	files["name.tar"], files["a.npy"] = tarOf(contents{name: []byte("end")}), npyOf("'|u1'", strings.Repeat("1,", 63)+"3", []byte("end"))
	files["a.msgpack"] = append(bytes.Repeat([]byte{0x91}, 512), "\xa3end"...)
	dir := writeAll(t, files)
	for source, path := range map[string]string{
		"nested.tar": strings.Repeat("files/a.d/", 32) + "files/end", "a.tar.gz": "files/end",
		"name.tar": "files/" + name, "a.npy": "data.raw", "a.msgpack": "data.json",
	} {
		if got := capped(t, dir, "cat", source, "--path", path).succeeded(t); !strings.Contains(got, "end") {
			t.Errorf("%s gives %.50q", source, got)
		}
	}
	capped(t, dir, "cat", "a.zarr", "--path", strings.Repeat("g/", 63)+"info.json").succeeded(t)
}

func TestTheDiskCacheStaysWithinItsSize(t *testing.T) {
	const limit = 2 << 20
	cache, want := ownCache(t), contents{"long": noise("long", 6*limit)}
	server := serveFile(t, "a.tar", tarOf(want))
	got := arrayfs(t, "cat", "--disk-cache-size", fmt.Sprint(limit), server.url, "--path", "files/long").succeeded(t)
	if got != string(want["long"]) {
		t.Error("the bytes are wrong")
	}
	used := int64(0)
	check(t, filepath.Walk(filepath.Join(cache, "arrayfs/blocks"), func(_ string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() {
			used += info.Size()
		}
		return err
	}))
	if used == 0 || used > limit {
		t.Errorf("the cache holds %d bytes, want some and at most %d", used, limit)
	}
}
