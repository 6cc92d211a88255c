package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image/png"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/arrayfs/arrayfs/cmd/internal/export"
	"github.com/arrayfs/arrayfs/cmd/internal/preview"
	"github.com/arrayfs/arrayfs/cmd/internal/summary"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/nodes"
)

func newInfo() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "info [flags] SOURCE...",
		Short: "Say what a dataset holds",
		Long: `Info shows a dataset's fields, children or shape, and the paths that most likely
serve you. Open them in a mount, or give them to the --path of ls, cat or export.`,
		Example: `  arrayfs info 'train-*.tar'
  arrayfs info scan.h5 --path entry/data --preview frames.png`,
	}
	name := addPathFlag(cmd, "describe the dataset at `PATH` in the tree (default: the top)")
	asJSON := cmd.Flags().Bool("json", false, "print info.json")
	views := cmd.Flags().Bool("views", false, "explain each view of an array")
	sheet := cmd.Flags().String("preview", "", "also draw some samples or frames into the PNG `FILE`")
	cmd.PreRunE = func(_ *cobra.Command, sources []string) error { return checkPreviewName(*sheet, sources) }
	return onTree(cmd, func(tree *nodes.Tree) error {
		dir, err := summary.Locate(tree, name())
		if err == nil && *sheet != "" {
			err = export.CheckNoSource(*sheet, node.TreeOf(tree).Inputs)
		}
		if err != nil {
			return err
		}
		if *asJSON {
			err = printInfoFile(tree, dir)
		} else {
			err = printSummary(tree, dir, summary.Options{ExplainViews: *views, Joined: cmd.Flags().Changed("join")})
		}
		if err != nil || *sheet == "" {
			return err
		}
		return writePreview(tree, dir, *sheet)
	})
}

func printInfoFile(tree *nodes.Tree, dir string) error {
	text, err := fs.ReadFile(tree, path.Join(dir, "info.json"))
	if errors.Is(err, fs.ErrNotExist) {
		return fault.Unsupportedf("a plain folder has no info.json; name one dataset in it, or leave out --json")
	} else if err != nil {
		return err
	}
	return printJSONText(text)
}

func printSummary(tree *nodes.Tree, dir string, options summary.Options) error {
	served := node.TreeOf(tree)
	options.HintsAt = served.Hints
	if dir == "." {
		_ = served.Do(func(ctx context.Context) (err error) { // The summary does without a size.
			options.Stored, err = served.Size(ctx)
			return err
		})
	}
	options.Hints, _ = served.Hints(dir) // It does without these too.
	sections, err := summary.Describe(tree, dir, options)
	for _, section := range sections {
		fmt.Println(printable(section.Title))
		if err := printTable("  ", section.Rows); err != nil {
			return err
		}
	}
	return err
}

// checkPreviewName keeps `info --preview *.tar` from drawing over the first shard.
func checkPreviewName(name string, sources []string) error {
	if name == "" {
		return nil
	} else if !strings.EqualFold(filepath.Ext(name), ".png") {
		return fault.Usagef("--preview takes the name of the PNG file to write, and %s does not end in .png", name)
	}
	return export.CheckNotForgotten(name, sources)
}

func writePreview(tree *nodes.Tree, dir, name string) error {
	sheet, err := preview.ContactSheet(tree, dir)
	if err != nil {
		return fmt.Errorf("--preview: %w", err)
	}
	var encoded bytes.Buffer
	if err := png.Encode(&encoded, sheet); err != nil {
		return err
	}
	shown, err := tree.Stat(dir)
	if err != nil {
		return err
	}
	// The picture is no more open than the data, even where it replaces one that was.
	if old, err := os.Lstat(name); err == nil && old.Mode().IsRegular() {
		_ = os.Remove(name) // else WriteFile says what is wrong
	}
	return os.WriteFile(name, encoded.Bytes(), 0o666&^source.Denies(shown.Mode()))
}
