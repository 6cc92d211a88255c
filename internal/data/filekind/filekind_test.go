package filekind

import (
	"slices"
	"strings"
	"testing"
)

func TestBytesAreNamedByTheirContent(t *testing.T) {
	for data, want := range map[string]string{
		"\xff\xd8\xff\xe0": "jpg", "\x89PNG\r\n\x1a\n": "png", "GIF89a\x01": "gif", "RIFF\x00...WEBP": "webp", "MM\x00*": "tif",
		"RIFF\x00...WAVE": "wav", "fLaC\x00": "flac", "\x00\x00\x00\x18ftypmp42": "mp4", "\x93NUMPY": "npy",
		"": "txt", "größe\t\r\n": "txt", "the ftyp box": "txt", "GIF89a is a format": "txt", "ID3 tags name a song": "txt",
		"ID3\x04\x00\x00\x00\x00\x00\x01.fLaC": "flac", "\xff\xfb\x90\x00" + strings.Repeat("\x01", 2000): "bin",
		"\x00\x00\x00\x18ftypavif": "avif", "caf\xe9": "bin", "a\x00": "bin", "\x7f": "bin", "\u0085": "bin",
	} {
		if got := Of([]byte(data)); got != want || !slices.Contains(All, got) {
			t.Errorf("%q: got %s, want %s", data, got, want)
		}
	}
}
