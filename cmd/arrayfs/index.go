package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/arrayfs/arrayfs/nodes"
)

func newIndex(ctx context.Context) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "index [flags] SOURCE... [--index-dir DIR]",
		Short: "Build indexes once, for mounts on any machine",
		Long: `Index saves the sources' indexes in DIR, which may then be shared or copied to a
URL. A mount that is given the same --index-dir makes no pass over a shard.
With no DIR it builds this user's own indexes, as a first mount would.`,
		Example: `  arrayfs index 's3://bucket/train-*.tar' --index-dir /shared/indexes
  arrayfs mount 's3://bucket/train-*.tar' --index-dir /shared/indexes /tmp/train`,
		Args: needs(1, "a SOURCE"),
	}
	options := addSourceFlags(cmd)
	cmd.RunE = func(_ *cobra.Command, sources []string) error {
		log := newLog()
		if options.IndexDir == "" {
			tree, err := openTree(sources, *options, log)
			if err != nil {
				return err
			}
			if err = tree.Close(); err == nil {
				fmt.Println("indexed for this user; `arrayfs cache` shows where")
			}
			return err
		}
		bar := newProgress("indexing", log)
		options.Log, options.Progress = log, bar.update
		count, err := nodes.Index(ctx, sources, *options)
		bar.end()
		if err == nil {
			fmt.Printf("files indexed in %s: %d\n", printable(options.IndexDir), count)
		}
		return err
	}
	return cmd
}
