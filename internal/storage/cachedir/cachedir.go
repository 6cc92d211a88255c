// Package cachedir says where arrayfs keeps a user's files between runs, and
// deletes the oldest of them to make room.
package cachedir

import (
	"os"
	"os/user"
	"path/filepath"
)

// Indexes returns the directory of saved indexes, or "" for a user with no home.
func Indexes() string { return below("indexes") }

// Blocks returns the directory of the disk cache, or "".
func Blocks() string { return below("blocks") }

// Logs returns the directory of background mounts' logs, or "".
func Logs() string { return below("logs") }

func below(name string) string {
	base, err := os.UserCacheDir()
	if err != nil { // systemd starts mount helpers with no HOME
		account, err := user.Current()
		if err != nil || account.HomeDir == "" {
			return ""
		}
		base = filepath.Join(account.HomeDir, ".cache")
	}
	return filepath.Join(base, "arrayfs", name)
}
