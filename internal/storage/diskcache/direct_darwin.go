package diskcache

import "os"

// writeDirect leaves everything to plain writes.
func writeDirect(*os.File, [][]byte) int { return 0 }
