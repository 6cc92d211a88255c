package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/arrayfs/arrayfs/cmd/internal/mountlog"
	"github.com/arrayfs/arrayfs/internal/storage/cachedir"
	"github.com/arrayfs/arrayfs/internal/storage/diskcache"
	"github.com/arrayfs/arrayfs/internal/storage/index"
)

// A cacheUsage is one directory's line. Its JSON keys are part of `arrayfs cache --json`.
type cacheUsage struct {
	Name  string `json:"name"`
	Files int64  `json:"files"`
	Bytes int64  `json:"bytes"`
	Limit int64  `json:"limit"`
	Dir   string `json:"dir"`
}

// A cacheJob is one `arrayfs cache`.
type cacheJob struct {
	indexDir string
	asJSON   bool
	keep     int64
}

func newCache() *cobra.Command {
	var job cacheJob
	cmd := &cobra.Command{
		Use:   "cache",
		Short: "Show or prune the saved indexes, blocks and logs",
		Long: `Cache shows what arrayfs keeps in the user's cache directory. Each part stays
within its limit by itself, and all of it can be made again.`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return job.show() },
	}
	cmd.PersistentFlags().StringVar(&job.indexDir, "index-dir", "", "look for indexes in `DIR` (default: the user's cache directory)")
	cmd.PersistentFlags().BoolVar(&job.asJSON, "json", false, "print a JSON list, with an object for each part")
	prune := &cobra.Command{
		Use:   "prune",
		Short: "Remove saved indexes, blocks and logs",
		Long: `Prune removes what was used longest ago, and shows what is left. Running mounts
are not harmed, and indexes that arrayfs index made for sharing are never removed.`,
		Example: "  arrayfs cache prune --keep 1GiB",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return errors.Join(job.prune(), job.show())
		},
	}
	prune.Flags().Var(sizeFlag(func(size int64) { job.keep = size }), "keep", "leave up to this `SIZE` of each part (default: nothing)")
	cmd.AddCommand(prune)
	return cmd
}

func (job cacheJob) indexes() (*index.Store, string) {
	dir := cmp.Or(job.indexDir, cachedir.Indexes())
	return index.NewStore(index.Options{Dir: dir}), dir
}

func (job cacheJob) prune() error {
	store, _ := job.indexes()
	_, err := store.Prune(job.keep)
	if cachedir.Blocks() == "" {
		return err
	}
	_, blocksErr := diskcache.Prune(cachedir.Blocks(), job.keep)
	return errors.Join(err, blocksErr, mountlog.Prune(cachedir.Logs(), job.keep))
}

func (job cacheJob) show() error {
	store, indexDir := job.indexes()
	indexes, indexErr := store.Usage()
	blocks, blocksErr := diskcache.Measure(cachedir.Blocks())
	logs, logsErr := mountlog.Measure(cachedir.Logs())
	if err := cmp.Or(indexErr, blocksErr, logsErr); err != nil {
		return err
	}
	parts := []cacheUsage{
		{"indexes", indexes.Files, indexes.Bytes, index.DefaultLimit, indexDir},
		{"blocks", blocks.Files, blocks.Bytes, diskcache.DefaultLimit, cachedir.Blocks()},
		{"logs", logs.Files, logs.Bytes, mountlog.Limit, cachedir.Logs()},
	}
	if job.asJSON {
		return printJSON(parts)
	}
	rows := [][]string{{"", "files", "size", "limit", "directory"}}
	for _, part := range parts {
		rows = append(rows, []string{part.Name, fmt.Sprint(part.Files), bytesText(part.Bytes), bytesText(part.Limit), part.Dir})
	}
	return printTable("", rows)
}
