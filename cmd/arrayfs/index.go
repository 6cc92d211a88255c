package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/arrayfs/arrayfs/datasets"
	"github.com/arrayfs/arrayfs/internal/node"
)

func newIndex() *cobra.Command {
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
	cmd.RunE = func(cmd *cobra.Command, sources []string) error {
		ctx := cmd.Context()
		log := newLog()
		portable := options.Cache.IndexDir != ""
		*datasets.CommandOptionsOf(options) = datasets.CommandOptions{PortableIndexes: portable, AllShards: true}
		tree, err := openTree(ctx, sources, *options, log)
		if err != nil {
			return err
		}
		defer tree.Close()
		if !portable {
			fmt.Println("indexed for this user; `arrayfs cache` shows where")
			return nil
		}
		served, bar := node.TreeOf(tree), newProgress("indexing", log)
		stopWatching := served.Meter.Watch(bar.update)
		count, err := served.SaveIndexes(ctx)
		stopWatching()
		bar.end()
		if err == nil {
			fmt.Printf("files indexed in %s: %d\n", printable(options.Cache.IndexDir), count)
		}
		return err
	}
	return interruptible(cmd)
}
