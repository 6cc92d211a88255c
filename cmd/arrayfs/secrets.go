package main

import (
	"os"
	"strings"
	"unsafe"

	"github.com/arrayfs/arrayfs/internal/storage/remote"
)

// hideSecrets takes the passwords and queries of URLs out of the command line
// that ps shows to every user. The strings of os.Args are that very memory, so
// it gives os.Args copies and writes over the originals.
func hideSecrets() {
	for i, arg := range os.Args {
		kept := strings.Clone(arg)
		if shown := remote.Redact(kept); shown != kept {
			os.Args[i] = kept
			original := unsafe.Slice(unsafe.StringData(arg), len(arg))
			clear(original[copy(original, shown):])
		}
	}
}
