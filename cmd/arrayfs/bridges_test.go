package main

import (
	"testing"

	"github.com/arrayfs/arrayfs/internal/testenv"
)

func TestRecipes(t *testing.T) {
	testenv.Program(t, "ffmpeg")
	runClients(t, "Recipes")
}

func TestRowsAndEach(t *testing.T) { runClients(t, "Rows", "Each") }

// runClients runs classes of tests that compare real mounts with the reference libraries.
func runClients(t *testing.T, classes ...string) {
	testenv.FUSE(t)
	python := testenv.Clients(t, "google_crc32c", "h5py", "mrcfile", "PIL", "pyarrow", "scipy", "soundfile", "tifffile", "zarr")
	scratch := newScratch(t)
	cmd := command(t, python, append([]string{"-B", testenv.Path("cmd/arrayfs/testdata/bridges.py")}, classes...)...)
	cmd.Dir = scratch + "/work"
	cmd.Env = append(cmd.Environ(), "TMPDIR="+scratch+"/tmp")
	finish(t, cmd).succeeded(t)
}
