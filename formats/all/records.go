package all

import (
	"github.com/arrayfs/arrayfs/formats/parquet"
	"github.com/arrayfs/arrayfs/formats/tfds"
	"github.com/arrayfs/arrayfs/formats/tfrecord"
)

func init() { Formats = append(Formats, tfrecord.Format, tfds.Format, parquet.Format) }
