package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/arrayfs/arrayfs/datasets"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/nodes"
)

// needWhole are the flags with which info reads all of a remote source.
var needWhole = []string{"json", "path", "preview", "strict", "join"}

// onTree makes cmd open its arguments as sources and hand the tree to work.
func onTree(cmd *cobra.Command, work func(tree *nodes.Tree) error) *cobra.Command {
	options := addSourceFlags(cmd)
	cmd.Args = needs(1, "a SOURCE")
	cmd.RunE = func(cmd *cobra.Command, sources []string) error {
		ctx := cmd.Context()
		datasets.CommandOptionsOf(options).TrackFiles = cmd.Flags().Changed("preview") // the one file that these commands write
		datasets.CommandOptionsOf(options).Glance = cmd.Name() == "info" && !slices.ContainsFunc(needWhole, cmd.Flags().Changed) &&
			(options.Lazy || !cmd.Flags().Changed("lazy"))
		tree, err := openTree(ctx, sources, *options, newLog())
		if flag := cmd.Flag("path"); err != nil && flag != nil && !flag.Changed {
			return explainSources(sources, err)
		} else if err != nil {
			return err
		}
		defer tree.Close()
		defer closeOnCancel(ctx, tree)()
		return explainPath(tree, work(tree))
	}
	return interruptible(cmd)
}

// closeOnCancel ends the tree's io/fs calls, which take no context, when ctx ends.
func closeOnCancel(ctx context.Context, tree *nodes.Tree) (stop func() bool) {
	return context.AfterFunc(ctx, func() { tree.Close() })
}

func newLs() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "ls [flags] SOURCE... [--path PATH]",
		Short:   "List a directory of the tree, without mounting",
		Long:    "Ls prints a name a line, in the order that a mount lists them.",
		Example: "  arrayfs ls train.tar --path samples/00000000",
	}
	name := addPathFlag(cmd, "the `PATH` in the tree to list (default: the top)")
	long := cmd.Flags().BoolP("long", "l", false, "also print mode, size and time")
	return onTree(cmd, func(tree *nodes.Tree) error {
		l := lister{tree, bufio.NewWriter(os.Stdout), *long, isTerminal(os.Stdout)}
		return errors.Join(l.list(name()), l.out.Flush())
	})
}

type lister struct {
	tree         *nodes.Tree
	out          *bufio.Writer
	long, escape bool
}

func (l lister) list(name string) error {
	file, err := l.tree.Open(name)
	if err != nil {
		return err
	}
	dir, ok := file.(fs.ReadDirFile)
	if !ok {
		info, _ := file.Stat()
		return l.print(path.Dir(name), fs.FileInfoToDirEntry(info))
	}
	var failed error
	for {
		entries, err := dir.ReadDir(1024)
		for _, entry := range entries {
			failed = cmp.Or(failed, l.print(name, entry))
		}
		if errors.Is(err, io.EOF) {
			return failed
		} else if err != nil {
			return err
		}
	}
}

func (l lister) print(dir string, entry fs.DirEntry) (err error) {
	line := entry.Name()
	if l.long {
		var info fs.FileInfo
		if info, err = entry.Info(); err != nil {
			line = fmt.Sprintf("%-10s %12s %19s %s", "?", "?", "?", line)
		} else {
			line = fmt.Sprintf("%v %12d %s %s", info.Mode(), info.Size(), info.ModTime().Format(time.DateTime), line)
		}
		if entry.Type() == fs.ModeSymlink {
			target, _ := l.tree.ReadLink(path.Join(dir, entry.Name()))
			line += " -> " + target
		}
	}
	if l.escape {
		line = printable(line)
	}
	fmt.Fprintln(l.out, line)
	return err
}

func newCat() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "cat [flags] SOURCE... --path PATH",
		Short:   "Write a file of the tree to standard output, without mounting",
		Long:    "Cat gives the same bytes as reading PATH in a mount.",
		Example: "  arrayfs cat cube.zarr --path slice/0:10/data.npy > first.npy",
	}
	name := addPathFlag(cmd, "the `PATH` in the tree of the file")
	cobra.CheckErr(cmd.MarkFlagRequired("path"))
	return onTree(cmd, func(tree *nodes.Tree) error { return copyFile(os.Stdout, tree, name()) })
}

// copyFile writes a file of the tree in long reads, which decoders need to work ahead.
func copyFile(to io.Writer, tree *nodes.Tree, name string) error {
	file, err := tree.Open(name)
	if err != nil {
		return err
	}
	info, _ := file.Stat()
	if info.IsDir() {
		return fault.Usagef("%s is a directory; `arrayfs ls` lists it", name)
	}
	_, err = io.CopyBuffer(struct{ io.Writer }{to}, file, make([]byte, min(info.Size()+1, 1<<20)))
	return err
}
