package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/arrayfs/arrayfs/nodes"
)

func newInfo() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "info [flags] SOURCE...",
		Short: "Say what a dataset holds",
		Long:  "Info prints the dataset's info.json.",
	}
	cmd.Flags().Bool("json", false, "print info.json")
	return onTree(cmd, func(tree *nodes.Tree) error { return copyFile(os.Stdout, tree, "info.json") })
}
