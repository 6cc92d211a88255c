// Package all lists every format that arrayfs reads. Like package formats, it
// is for package datasets alone, and may change in any release.
package all

import (
	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/arrow"
	"github.com/arrayfs/arrayfs/formats/audio"
	"github.com/arrayfs/arrayfs/formats/blo"
	"github.com/arrayfs/arrayfs/formats/blosc2"
	"github.com/arrayfs/arrayfs/formats/bmp"
	"github.com/arrayfs/arrayfs/formats/csv"
	"github.com/arrayfs/arrayfs/formats/dm"
	"github.com/arrayfs/arrayfs/formats/eer"
	"github.com/arrayfs/arrayfs/formats/empad"
	"github.com/arrayfs/arrayfs/formats/exr"
	"github.com/arrayfs/arrayfs/formats/fits"
	"github.com/arrayfs/arrayfs/formats/flac"
	"github.com/arrayfs/arrayfs/formats/flow"
	"github.com/arrayfs/arrayfs/formats/frms6"
	"github.com/arrayfs/arrayfs/formats/gif"
	"github.com/arrayfs/arrayfs/formats/hdf5"
	"github.com/arrayfs/arrayfs/formats/idx"
	"github.com/arrayfs/arrayfs/formats/jpeg"
	"github.com/arrayfs/arrayfs/formats/jsonl"
	"github.com/arrayfs/arrayfs/formats/k2is"
	"github.com/arrayfs/arrayfs/formats/lmdb"
	"github.com/arrayfs/arrayfs/formats/mat"
	"github.com/arrayfs/arrayfs/formats/mib"
	"github.com/arrayfs/arrayfs/formats/mrc"
	"github.com/arrayfs/arrayfs/formats/netcdf"
	"github.com/arrayfs/arrayfs/formats/nifti"
	"github.com/arrayfs/arrayfs/formats/npy"
	"github.com/arrayfs/arrayfs/formats/packed"
	"github.com/arrayfs/arrayfs/formats/parquet"
	"github.com/arrayfs/arrayfs/formats/pickle"
	"github.com/arrayfs/arrayfs/formats/png"
	"github.com/arrayfs/arrayfs/formats/pnm"
	"github.com/arrayfs/arrayfs/formats/rar"
	"github.com/arrayfs/arrayfs/formats/raw"
	"github.com/arrayfs/arrayfs/formats/safetensors"
	"github.com/arrayfs/arrayfs/formats/seq"
	"github.com/arrayfs/arrayfs/formats/ser"
	"github.com/arrayfs/arrayfs/formats/sevenzip"
	"github.com/arrayfs/arrayfs/formats/tar"
	"github.com/arrayfs/arrayfs/formats/tenbin"
	"github.com/arrayfs/arrayfs/formats/tfds"
	"github.com/arrayfs/arrayfs/formats/tfrecord"
	"github.com/arrayfs/arrayfs/formats/tiff"
	"github.com/arrayfs/arrayfs/formats/torch"
	"github.com/arrayfs/arrayfs/formats/tvips"
	"github.com/arrayfs/arrayfs/formats/video"
	"github.com/arrayfs/arrayfs/formats/wav"
	"github.com/arrayfs/arrayfs/formats/webp"
	"github.com/arrayfs/arrayfs/formats/zarr"
	"github.com/arrayfs/arrayfs/formats/zip"
)

// Formats is every format. Of equal matches the first wins.
var Formats = []*formats.Format{
	tar.Format, zip.Format, sevenzip.Format, rar.Format, lmdb.Format,
	tfrecord.Format, tfds.Format, parquet.Format, arrow.Format, jsonl.Format, csv.Format,
	npy.Format, npy.Zipped, zarr.Format, blosc2.Format, hdf5.Format,
	netcdf.Format, mat.Format, nifti.Format, fits.Format, idx.Format,
	safetensors.Format, tenbin.Format, torch.Format, pickle.Format, packed.Msgpack, packed.CBOR,
	mib.Format, empad.Format, blo.Format, seq.Format, frms6.Format, k2is.Format, tvips.Format, mrc.Format, dm.Format, ser.Format, eer.Format, raw.Format,
	png.Format, jpeg.Format, gif.Format, bmp.Format, webp.Format, pnm.Format, pnm.PFM, tiff.Format, exr.Format, flow.Flo, flow.Float3,
	video.MP4, video.Matroska, video.AVI, video.MPEG, video.MPEGTS, video.Ogg, video.BareMPEG, video.BareH264, video.BareHEVC,
	wav.Format, flac.Format, audio.MP3, audio.Ogg,
}
