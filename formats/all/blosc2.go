package all

import "github.com/arrayfs/arrayfs/formats/blosc2"

func init() { Formats = append(Formats, blosc2.Format) }
