package all

import "github.com/arrayfs/arrayfs/formats/tfrecord"

func init() { Formats = append(Formats, tfrecord.Format) }
