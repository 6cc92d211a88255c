package all

import "github.com/arrayfs/arrayfs/formats/zarr"

func init() { Formats = append(Formats, zarr.Format) }
