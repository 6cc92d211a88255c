package sampletar_test

import (
	"archive/tar"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"math/bits"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/testenv"
	"github.com/arrayfs/arrayfs/nodes"
)

func TestMain(m *testing.M) { testenv.RunWithOwnCache(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type member struct {
	name    string
	content []byte
	mode    int64
}

// randomSamples have two members each, and some have long names.
func randomSamples(count, least, most int) (members []member) {
	random := rand.NewChaCha8([32]byte{})
	for i := range count {
		content, stem := make([]byte, least+rand.New(random).IntN(most-least)), fmt.Sprint(strings.Repeat("ü", i%7*10), i)
		_, _ = random.Read(content)
		members = append(members, member{stem + ".bin", content, 0o644}, member{stem + ".cls", []byte(strconv.Itoa(i)), 0o644})
	}
	return members
}

func writeTar(t *testing.T, members []member) string {
	var stored bytes.Buffer
	w := tar.NewWriter(&stored)
	for _, m := range members {
		must(0, w.WriteHeader(&tar.Header{Name: m.name, Size: int64(len(m.content)), Mode: m.mode}))
		must(w.Write(m.content))
	}
	path := filepath.Join(t.TempDir(), "a.tar")
	must(0, errors.Join(w.Close(), os.WriteFile(path, stored.Bytes(), 0o644)))
	return path
}

func open(t *testing.T, source string, cacheSize int64) *nodes.Tree {
	var options nodes.Options
	options.Cache.Size = cacheSize
	tree := must(nodes.Open([]string{source}, options))
	t.Cleanup(func() { tree.Close() })
	return tree
}

// expectView fails unless the tars hold the view's samples, in its order, as archive/tar reads them.
func expectView(t *testing.T, tree fs.FS, view string, all []member, tars ...[]byte) {
	t.Helper()
	var want []member
	for _, line := range strings.Fields(string(must(fs.ReadFile(tree, view+"/columns/__index__.jsonl")))) {
		want = append(want, all[2*must(strconv.Atoi(line)):][:2]...)
	}
	for _, data := range tars {
		for r := tar.NewReader(bytes.NewReader(data)); ; want = want[1:] {
			header, err := r.Next()
			if errors.Is(err, io.EOF) {
				break
			}
			if err != nil || len(want) == 0 || header.Name != want[0].name || !bytes.Equal(must(io.ReadAll(r)), want[0].content) {
				t.Fatalf("with %d members to come, there is %+v, %v", len(want), header, err)
			}
		}
	}
	if len(want) > 0 {
		t.Errorf("%d members are missing", len(want))
	}
}

func TestAnyRangeIsTheSameWithAnyCache(t *testing.T) {
	members := randomSamples(300, 0, 20_000)
	source := writeTar(t, members)
	whole := must(fs.ReadFile(open(t, source, 0), "shuffle/3/data.tar"))
	tree := open(t, source, 1) // which keeps no batch
	expectView(t, tree, "shuffle/3", members, whole)
	file := must(tree.Open("shuffle/3/data.tar"))
	defer file.Close()
	rapid.Check(t, func(t *rapid.T) {
		off := min(512*rapid.IntRange(0, len(whole)/512).Draw(t, "block")+rapid.IntRange(0, 511).Draw(t, "byte"), len(whole))
		got := bytes.Repeat([]byte{0xff}, min(rapid.IntRange(0, 1<<20).Draw(t, "length"), len(whole)-off))
		if n, err := file.(io.ReaderAt).ReadAt(got, int64(off)); n != len(got) || !bytes.Equal(got, whole[off:][:n]) {
			t.Fatalf("%d bytes that differ or are too few, %v", n, err)
		}
	})
}

func TestWorkersThatTakeShardsInTurnGetEverySampleOnce(t *testing.T) {
	members := randomSamples(250, 10_000, 30_000)
	tree := open(t, writeTar(t, members), 0)
	entries := must(fs.ReadDir(tree, "shuffle/1/tar/33"))
	tars := make([][]byte, len(entries))
	var workers sync.WaitGroup
	for first := range 3 {
		workers.Go(func() {
			for i := first; i < len(tars); i += 3 {
				tars[i] = must(fs.ReadFile(tree, "shuffle/1/tar/33/"+entries[i].Name()))
			}
		})
	}
	workers.Wait()
	expectView(t, tree, "shuffle/1", members, tars...)
}

func TestDamageFailsOnlyItsOwnShard(t *testing.T) {
	tree := open(t, testenv.Testdata("records/bad-payload.tfrecord"), 0) // in record 3
	if entries, err := fs.ReadDir(tree, "tar/2"); len(entries) != 3 {
		t.Errorf("it lists %v, %v", entries, err)
	}
	for i, damaged := range []bool{false, true, false} {
		_, err := fs.ReadFile(tree, "tar/2/"+node.Number(int64(i))+".tar")
		if damaged != (err != nil) || damaged && !strings.Contains(err.Error(), "record 3 fails its checksum") {
			t.Errorf("shard %d: %v", i, err)
		}
	}
}

func TestAShardIsAsClosedAsItsMostClosedMember(t *testing.T) {
	members := randomSamples(4, 1, 10)
	members[5].mode = 0o640
	tree := open(t, writeTar(t, members), 0)
	for name, want := range map[string]fs.FileMode{"tar/2/00000000.tar": 0o644, "tar/2/00000001.tar": 0o640, "data.tar": 0o640} {
		if got := must(fs.Stat(tree, name)).Mode(); got != want {
			t.Errorf("%s has mode %v, want %v", name, got, want)
		}
	}
}

// The server answers nothing until it has many requests at once, or its patience ends.
func TestScatteredSamplesAreFetchedAtOnce(t *testing.T) {
	const atOnce = 16
	members := randomSamples(400, 90_000, 100_000)
	stored := writeTar(t, members)
	var holds atomic.Bool
	var waiting atomic.Int32
	enough := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if holds.Load() && waiting.Add(1) == atOnce {
			close(enough)
		} else if holds.Load() {
			select {
			case <-enough:
			case <-time.After(20 * time.Second):
				holds.Store(false)
				t.Errorf("only %d requests came at once", waiting.Load())
			}
		}
		http.ServeFile(w, r, stored)
	}))
	defer server.Close()
	tree := openIndexed(t, server.URL+"/a.tar")
	const view = "shuffle/5/slice/:60"
	must(fs.Stat(tree, view+"/data.tar"))
	holds.Store(true)
	expectView(t, tree, view, members, must(fs.ReadFile(tree, view+"/data.tar")))
	if waiting.Load() < atOnce {
		t.Errorf("there were only %d requests", waiting.Load())
	}
}

func TestShuffledRecordsFetchLittleElse(t *testing.T) {
	masked := func(data []byte) uint32 {
		return bits.RotateLeft32(crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)), -15) + 0xa282ead8
	}
	payload := bytes.Repeat([]byte{0xff}, 100<<10)
	record := binary.LittleEndian.AppendUint64(nil, uint64(len(payload)))
	record = binary.LittleEndian.AppendUint32(append(binary.LittleEndian.AppendUint32(record, masked(record)), payload...), masked(payload))
	stored := bytes.Repeat(record, 400)
	var fetched atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var first, last int64
		if _, err := fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-%d", &first, &last); err == nil {
			fetched.Add(last + 1 - first)
		}
		w.Header().Set("ETag", `"1"`)
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(stored))
	}))
	defer server.Close()
	tree := openIndexed(t, server.URL+"/a.tfrecord")
	fetched.Store(0)
	const wanted = 60
	data := must(fs.ReadFile(tree, fmt.Sprintf("shuffle/5/slice/:%d/data.tar", wanted)))
	if got, used := fetched.Load(), int64(wanted*len(payload)); bytes.Count(data, payload) != wanted || got < used/2 || 2*got > 3*used {
		t.Errorf("%d bytes were fetched for %d records", got, bytes.Count(data, payload))
	}
}

// openIndexed opens a URL whose index is saved, and none of whose bytes are cached.
func openIndexed(t *testing.T, url string) *nodes.Tree {
	var options nodes.Options
	options.Cache.NoDisk = true
	must(nodes.Open([]string{url}, options)).Close()
	tree := must(nodes.Open([]string{url}, options))
	t.Cleanup(func() { tree.Close() })
	return tree
}
