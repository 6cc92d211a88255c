package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"syscall"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/arrayfs/arrayfs/cmd/internal/export"
	"github.com/arrayfs/arrayfs/datasets"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/node"
	meter "github.com/arrayfs/arrayfs/internal/resources/progress"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
	"github.com/arrayfs/arrayfs/nodes"
)

func newExport() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export [flags] SOURCE... [--path PATH] DEST",
		Short: "Copy a part of the tree out, without mounting",
		Long: `Export makes DEST a copy of PATH, on all cores. A file goes into DEST if that is a
directory or ends in a slash. Of a dataset it writes each value once: an archive's
files, the samples of records, an array's data.npy. Files take their final names
only when whole, and after an interruption the same command goes on where it
stopped. Of a damaged source it writes what is whole, and exits 4.`,
		Example: `  arrayfs export scan.mib --path frames/tif frames
  arrayfs export cube.zarr --path slice/0:100/data.npy first.npy`,
		Args: needs(2, "a SOURCE and a DEST"),
	}
	name := addPathFlag(cmd, "the `PATH` in the tree to copy (default: the whole dataset)")
	quiet := cmd.Flags().BoolP("quiet", "q", false, "say nothing but warnings and errors")
	options := addSourceFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		// An interrupted export says how to resume it, so it does not die of the signal.
		ctx, cancel := context.WithCancelCause(cmd.Context())
		defer cancel(nil)
		defer onInterrupt(func(s syscall.Signal) { cancel(fmt.Errorf("%v signal received", s)) })()
		sources := args[:len(args)-1]
		job := export.Job{Path: name(), Dest: args[len(args)-1], Meter: new(meter.Meter)}
		if job.Dest == "-" {
			return fault.Usagef("export writes files; `arrayfs cat` writes to standard output")
		} else if err := export.CheckNotForgotten(job.Dest, sources); err != nil {
			return err
		}
		log := newLog()
		setQuiet(log, *quiet)
		*datasets.CommandOptionsOf(options) = datasets.CommandOptions{TrackFiles: true, CheckFirst: true, AllShards: true}
		tree, err := openTree(ctx, sources, *options, log)
		if err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		defer tree.Close()
		defer closeOnCancel(ctx, tree)()
		if job.Tree, err = node.TreeOf(tree).Export(job.Path); err != nil {
			return explainPath(tree, err)
		}
		job.Identity = identity(tree, *options)
		job.Failed = func(err error) { log.Error(err.Error()) }
		if node.TreeOf(tree).Remote {
			job.Workers = workers.Network.Limit()
		}

		bar := newProgress("exporting", log)
		stopWatching := job.Meter.Watch(bar.update)
		result, err := export.Copy(ctx, job)
		stopWatching()
		bar.end()
		if err == nil && !*quiet {
			printExported(result, job.Dest)
		}
		return explainPath(tree, err)
	}
	return cmd
}

// identity describes the command, less the flags that change no byte.
func identity(tree *nodes.Tree, o nodes.Options) string {
	o.IO, o.Cache, o.Remote.Timeout = "", datasets.CacheOptions{}, 0
	flags, _ := json.Marshal(o)
	return fmt.Sprintf("%s %q %s", buildVersion(), node.TreeOf(tree).Sources, flags)
}

func printExported(result export.Result, dest string) {
	line := fmt.Sprintf("exported %s, %s, to %s", english.Plural(int(result.Files), "file", ""), bytesText(result.Bytes), printable(dest))
	if result.Resumed > 0 {
		line += fmt.Sprintf("; %s were there already", bytesText(result.Resumed))
	}
	fmt.Println(line)
}
