package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/arrayfs/arrayfs/internal/mounts"
)

func newUnmount() *cobra.Command {
	var lazy bool
	cmd := &cobra.Command{
		Use:     "unmount MOUNTPOINT",
		Aliases: []string{"umount"},
		Short:   "End a mount",
		Long:    "Unmount ends a mount, also one whose server has died. umount and fusermount3 -u work too.",
		Args:    cobra.MatchAll(needs(1, "a MOUNTPOINT"), cobra.MaximumNArgs(1)),
		RunE: func(_ *cobra.Command, args []string) error {
			mount, err := findMount(args[0])
			if err != nil {
				return err
			}
			return mount.Unmount(lazy || mount.Dead())
		},
	}
	cmd.Flags().BoolVarP(&lazy, "lazy", "l", false, "take away a mount that is in use; it ends when its last file is closed")
	return cmd
}

func findMount(point string) (mounts.Entry, error) {
	mount, ok := mounts.At(point)
	if !ok {
		if _, err := mounts.List(); err != nil {
			return mount, err
		}
		return mount, fmt.Errorf("%s: arrayfs has nothing mounted there; `arrayfs status` lists its mounts", point)
	}
	return mount, nil
}
