package datafiles

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/internal/names/shardname"
)

// A Kind is what one reader of the library reads.
type Kind string

// The kinds. JSON may be JSON Lines or one document, and Loose files are no archives or records.
const (
	Parquet Kind = "parquet"
	Arrow   Kind = "arrow"
	JSON    Kind = "json"
	CSV     Kind = "csv"
	Tar     Kind = "tar"
	Zip     Kind = "zip"
	Loose   Kind = "loose"
	Other   Kind = "other"
)

// kinds has the extensions that the library takes for data.
var kinds = func() map[string]Kind {
	kinds := map[string]Kind{}
	const media = `apng blp bmp bufr bw cur dcx dds dib emf eps fit fits flc fli ftc ftu gbr gif grib icb icns ico iim im j2c j2k jfif jp2 jpc
		jpe jpeg jpf jpg jpx msp pbm pcd pcx pgm png pnm ppm ps psd pxr ras rgb rgba sgi tga tif tiff vda vst webp wmf xbm xpm
		aiff au avr caf flac htk ircam mat4 mat5 mp3 mpc2k nist ogg opus paf pvf raw rf64 sd2 sds svx voc w64 wav wavex wve xi
		3g2 3gp asf avi f4v flv m4v mkv mov mp4 mpeg mpg mxf nut ogm webm wma wmv glb ply stl nii pdf `
	for kind, extensions := range map[Kind]string{
		Parquet: "parquet geoparquet gpq", Arrow: "arrow", JSON: "json jsonl ndjson", CSV: "csv tsv", Tar: "tar", Zip: "zip",
		Loose: media + strings.ToUpper(media) + "conll conllu eval h5 hdf5 lance tsfile txt xml",
	} {
		for _, extension := range strings.Fields(extensions) {
			kinds[extension] = kind
		}
	}
	return kinds
}()

// extensionsOf returns all of a name's: a.csv.gz has two.
func extensionsOf(file string) []string { return strings.Split(path.Base(file), ".")[1:] }

// IsData reports whether the library takes a file for data.
func IsData(file string) bool {
	return slices.ContainsFunc(extensionsOf(file), func(extension string) bool { return kinds[extension] != "" })
}

// hasKind is false for a file that only describes one of that kind, as a.tar.md5 does.
func hasKind(file string, kind Kind) bool {
	extensions := extensionsOf(file)
	at := slices.IndexFunc(extensions, func(extension string) bool { return kinds[extension] == kind })
	return at >= 0 && (kinds[extensions[len(extensions)-1]] == kind || !shardname.IsNote(file))
}

// preferred settles a tie between extensions: the later wins.
var preferred = []string{"csv", "json", "jsonl", "arrow", "lance", "parquet"}

// tables are the files that describe the pictures or sounds of a folder.
var tables = []string{"metadata.csv", "metadata.jsonl", "metadata.parquet"}

// keepOneKind keeps the kind of the commonest extension. Tables count only where there is nothing else.
func (s *Split) keepOneKind() {
	files := keep(s.Files, IsData)
	voters := keep(files, func(file string) bool { return !slices.Contains(tables, path.Base(file)) })
	if voters == nil {
		voters = files
	}
	votes := map[string]int{}
	for _, file := range voters {
		for _, extension := range extensionsOf(strings.ToLower(file)) {
			if kinds[extension] != "" {
				votes[extension]++
			}
		}
	}
	if s.Files = nil; len(votes) == 0 {
		return
	}
	s.Kind = kinds[slices.MaxFunc(slices.Collect(maps.Keys(votes)), func(a, b string) int {
		return cmp.Or(votes[a]-votes[b], slices.Index(preferred, a)-slices.Index(preferred, b), strings.Compare(a, b))
	})]
	s.Files = keep(files, func(file string) bool { return hasKind(file, s.Kind) })
	s.LeftOut = keep(files, func(file string) bool { return !hasKind(file, s.Kind) })
}
