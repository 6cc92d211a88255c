package all

import (
	"github.com/arrayfs/arrayfs/formats/blo"
	"github.com/arrayfs/arrayfs/formats/dm"
	"github.com/arrayfs/arrayfs/formats/empad"
	"github.com/arrayfs/arrayfs/formats/frms6"
	"github.com/arrayfs/arrayfs/formats/k2is"
	"github.com/arrayfs/arrayfs/formats/mib"
	"github.com/arrayfs/arrayfs/formats/mrc"
	"github.com/arrayfs/arrayfs/formats/raw"
	"github.com/arrayfs/arrayfs/formats/seq"
	"github.com/arrayfs/arrayfs/formats/ser"
	"github.com/arrayfs/arrayfs/formats/tvips"
)

func init() {
	Formats = append(Formats,
		mib.Format, empad.Format, blo.Format, seq.Format, frms6.Format, k2is.Format,
		tvips.Format, mrc.Format, dm.Format, ser.Format, raw.Format)
}
