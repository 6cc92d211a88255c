// Package all lists every format that arrayfs reads. Like package formats, it
// is for package nodes alone, and may change in any release.
package all

import (
	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/readers/audio"
	"github.com/arrayfs/arrayfs/formats/internal/readers/blo"
	"github.com/arrayfs/arrayfs/formats/internal/readers/blosc2"
	"github.com/arrayfs/arrayfs/formats/internal/readers/bmp"
	"github.com/arrayfs/arrayfs/formats/internal/readers/dm"
	"github.com/arrayfs/arrayfs/formats/internal/readers/empad"
	"github.com/arrayfs/arrayfs/formats/internal/readers/exr"
	"github.com/arrayfs/arrayfs/formats/internal/readers/fits"
	"github.com/arrayfs/arrayfs/formats/internal/readers/flac"
	"github.com/arrayfs/arrayfs/formats/internal/readers/flow"
	"github.com/arrayfs/arrayfs/formats/internal/readers/frms6"
	"github.com/arrayfs/arrayfs/formats/internal/readers/gif"
	"github.com/arrayfs/arrayfs/formats/internal/readers/hdf5"
	"github.com/arrayfs/arrayfs/formats/internal/readers/idx"
	"github.com/arrayfs/arrayfs/formats/internal/readers/jpeg"
	"github.com/arrayfs/arrayfs/formats/internal/readers/k2is"
	"github.com/arrayfs/arrayfs/formats/internal/readers/mat"
	"github.com/arrayfs/arrayfs/formats/internal/readers/mib"
	"github.com/arrayfs/arrayfs/formats/internal/readers/mrc"
	"github.com/arrayfs/arrayfs/formats/internal/readers/netcdf"
	"github.com/arrayfs/arrayfs/formats/internal/readers/nifti"
	"github.com/arrayfs/arrayfs/formats/internal/readers/npy"
	"github.com/arrayfs/arrayfs/formats/internal/readers/packed"
	"github.com/arrayfs/arrayfs/formats/internal/readers/parquet"
	"github.com/arrayfs/arrayfs/formats/internal/readers/pickle"
	"github.com/arrayfs/arrayfs/formats/internal/readers/png"
	"github.com/arrayfs/arrayfs/formats/internal/readers/pnm"
	"github.com/arrayfs/arrayfs/formats/internal/readers/raw"
	"github.com/arrayfs/arrayfs/formats/internal/readers/safetensors"
	"github.com/arrayfs/arrayfs/formats/internal/readers/seq"
	"github.com/arrayfs/arrayfs/formats/internal/readers/ser"
	"github.com/arrayfs/arrayfs/formats/internal/readers/tar"
	"github.com/arrayfs/arrayfs/formats/internal/readers/tenbin"
	"github.com/arrayfs/arrayfs/formats/internal/readers/tfds"
	"github.com/arrayfs/arrayfs/formats/internal/readers/tfrecord"
	"github.com/arrayfs/arrayfs/formats/internal/readers/tiff"
	"github.com/arrayfs/arrayfs/formats/internal/readers/torch"
	"github.com/arrayfs/arrayfs/formats/internal/readers/tvips"
	"github.com/arrayfs/arrayfs/formats/internal/readers/video"
	"github.com/arrayfs/arrayfs/formats/internal/readers/wav"
	"github.com/arrayfs/arrayfs/formats/internal/readers/webp"
	"github.com/arrayfs/arrayfs/formats/internal/readers/zarr"
	"github.com/arrayfs/arrayfs/formats/internal/readers/zip"
)

// Formats is every format. Of equal matches the first wins.
var Formats = []*formats.Format{
	tar.Format, zip.Format,
	tfrecord.Format, tfds.Format, parquet.Format,
	npy.Format, npy.Zipped, zarr.Format, blosc2.Format, hdf5.Format,
	netcdf.Format, mat.Format, nifti.Format, fits.Format, idx.Format,
	safetensors.Format, tenbin.Format, torch.Format, pickle.Format, packed.Msgpack, packed.CBOR,
	mib.Format, empad.Format, blo.Format, seq.Format, frms6.Format, k2is.Format, tvips.Format, mrc.Format, dm.Format, ser.Format, raw.Format,
	png.Format, jpeg.Format, gif.Format, bmp.Format, webp.Format, pnm.Format, pnm.PFM, tiff.Format, exr.Format, flow.Flo, flow.Float3,
	video.MP4, video.Matroska, video.AVI, video.MPEG, video.MPEGTS, video.Ogg, video.BareMPEG, video.BareH264, video.BareHEVC,
	wav.Format, flac.Format, audio.MP3, audio.Ogg,
}
