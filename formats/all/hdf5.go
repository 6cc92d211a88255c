package all

import "github.com/arrayfs/arrayfs/formats/hdf5"

func init() { Formats = append(Formats, hdf5.Format) }
