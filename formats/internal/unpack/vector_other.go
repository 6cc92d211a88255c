//go:build !amd64 || purego

package unpack

func wordsVector(_, _ []byte) int                 { return 0 }
func bitsVector(_, _ []byte) int                  { return 0 }
func rows12Vector(_ []byte, _ int, _ []byte) bool { return false }
func halvesVector(_, _, _ []byte) int             { return 0 }
func reverseVector(_, _ []byte, _ int) int        { return 0 }
