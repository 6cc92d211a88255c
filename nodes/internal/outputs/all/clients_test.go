package all_test

import (
	"os/exec"
	"testing"

	"github.com/arrayfs/arrayfs/fs"
	"github.com/arrayfs/arrayfs/internal/testenv"
)

func TestEachFormatsOwnLibraryReadsIt(t *testing.T) {
	testenv.FUSE(t)
	python := testenv.Clients(t, "h5py", "ml_dtypes", "mrcfile", "netCDF4", "nibabel", "ome_zarr", "rasterio", "safetensors", "soundfile", "tifffile", "xarray", "zarr")
	sources, point := t.TempDir(), t.TempDir()
	server, err := fs.Mount(open(t, sources), point, fs.Options{})
	check(t, err)
	defer func() { check(t, server.Unmount()) }()
	if out, err := exec.Command(python, "testdata/clients.py", sources, point).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
