package all

import "github.com/arrayfs/arrayfs/formats/tar"

func init() { Formats = append(Formats, tar.Format) }
