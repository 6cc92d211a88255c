//go:build !amd64 || purego

package inflate

import "hash/adler32"

// accelerated says whether the assembly is used. Tests turn it off.
var accelerated = false

func (d *decoder) decodeFast(*codes) bool { return true }

func adler(data []byte) uint32 { return adler32.Checksum(data) }
