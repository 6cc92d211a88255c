package all

import (
	"github.com/arrayfs/arrayfs/formats/audio"
	"github.com/arrayfs/arrayfs/formats/bmp"
	"github.com/arrayfs/arrayfs/formats/exr"
	"github.com/arrayfs/arrayfs/formats/flac"
	"github.com/arrayfs/arrayfs/formats/flow"
	"github.com/arrayfs/arrayfs/formats/gif"
	"github.com/arrayfs/arrayfs/formats/jpeg"
	"github.com/arrayfs/arrayfs/formats/png"
	"github.com/arrayfs/arrayfs/formats/pnm"
	"github.com/arrayfs/arrayfs/formats/tiff"
	"github.com/arrayfs/arrayfs/formats/video"
	"github.com/arrayfs/arrayfs/formats/wav"
	"github.com/arrayfs/arrayfs/formats/webp"
)

func init() {
	Formats = append(Formats,
		png.Format, jpeg.Format, gif.Format, bmp.Format, webp.Format, pnm.Format, pnm.PFM, tiff.Format, exr.Format, flow.Flo, flow.Float3,
		video.MP4, video.Matroska, video.AVI, video.MPEG, video.MPEGTS, wav.Format, flac.Format, audio.MP3, audio.Ogg,
	)
}
