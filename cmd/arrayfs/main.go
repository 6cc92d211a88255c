// Command arrayfs mounts datasets as plain files. Run `arrayfs --help`.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	_ "github.com/arrayfs/arrayfs/cmd/internal/fdlimit" // checks `ulimit -n` before any package opens a file
	"github.com/arrayfs/arrayfs/internal/storage/remote"
)

// version is set by the linker for releases.
var version string

func main() {
	hideSecrets()
	os.Exit(run(os.Args))
}

func run(argv []string) int {
	args := argv[1:]
	if calledByMount(argv) {
		restorePath()
		var err error
		if args, err = helperArgs(args); err != nil {
			fmt.Fprintln(os.Stderr, "arrayfs:", printable(err.Error()))
			return exitUsage
		} else if args == nil {
			return 0
		}
	}
	root := newRoot()
	root.SetArgs(args)
	understood := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := cmd.ValidateRequiredFlags()
		understood = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(context.Background())
	if status, passedOn := errors.AsType[exitStatus](err); passedOn || err == nil {
		return int(status)
	}
	if !understood {
		fmt.Fprintf(os.Stderr, "arrayfs: %s\nSee `%s --help`.\n", printableLines(remote.Redact(err.Error())), cmd.CommandPath())
		return exitUsage
	}
	fmt.Fprintln(os.Stderr, "arrayfs:", printable(remote.Redact(err.Error())))
	return statusOf(err)
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "arrayfs",
		Short: "Mount datasets as plain files",
		Long: `arrayfs shows the samples, fields and frames inside WebDataset shards, TFRecord,
Parquet, Zarr, Blosc2, HDF5 and detector files as plain files. Nothing is extracted,
and nothing is decoded until it is read.

Exit status: 0 done, 1 other failure, 2 usage, 3 source missing, unknown or
unsupported, 4 source damaged, 5 cannot mount.`,
		Example: `  arrayfs info 'train-*.tar'
  arrayfs mount 'train-{000..146}.tar' /tmp/train
  arrayfs cat scan.h5 --path entry/data/frames/tif/00000007.tif > frame.tif`,
		Version:           buildVersion(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		DisableAutoGenTag: true,
	}
	addCommandGroup(root, "Mounting", newMount(), newRun(), newStatus(), newUnmount())
	addCommandGroup(root, "Reading without a mount", newInfo(), newLs(), newCat(), newExport(), newVerify())
	addCommandGroup(root, "Indexes and caches", newIndex(), newCache())
	root.AddCommand(newManual())
	return root
}

func buildVersion() string {
	if build, ok := debug.ReadBuildInfo(); ok {
		return cmp.Or(version, build.Main.Version, "(devel)")
	}
	return version
}

// needs checks that there are at least n arguments, and says which.
func needs(n int, what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < n {
			return fmt.Errorf("%s needs %s", cmd.Name(), what)
		}
		return nil
	}
}
