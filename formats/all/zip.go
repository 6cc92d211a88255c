package all

import "github.com/arrayfs/arrayfs/formats/zip"

func init() { Formats = append(Formats, zip.Format) }
