package all

import "github.com/arrayfs/arrayfs/formats/npy"

func init() { Formats = append(Formats, npy.Format, npy.Zipped) }
