package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/sirupsen/logrus"
	"github.com/spf13/cobra"

	"github.com/arrayfs/arrayfs/cmd/internal/verify"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/node"
	meter "github.com/arrayfs/arrayfs/internal/resources/progress"
	"github.com/arrayfs/arrayfs/nodes"
)

func newVerify() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify [flags] SOURCE...",
		Short: "Read everything, and list what is damaged",
		Long: `Verify reads every sample, chunk and frame on all cores and checks every checksum.
It trusts no saved index and no disk cache. It prints a line for each path that
cannot be read, and exits 4 if one is damaged, else 3 if one is unsupported.
In a directory it opens each file that is named as a dataset.`,
		Example: `  arrayfs verify 'train-*.tfrecord'
  arrayfs verify --json cube.zarr | jq -r '.findings[].path'`,
		Args: needs(1, "a SOURCE"),
	}
	asJSON := cmd.Flags().Bool("json", false, "print the report as JSON")
	options := addSourceFlags(cmd)
	for _, name := range []string{"strict", "index-dir", "disk-cache-size"} {
		cobra.CheckErr(cmd.Flags().MarkHidden(name)) // taken, so that a mount's flags can be pasted
	}
	cmd.RunE = func(cmd *cobra.Command, sources []string) error {
		ctx := cmd.Context()
		report, err := verifySources(ctx, sources, *options, newLog())
		if err != nil {
			return err
		}
		show := printReport
		if *asJSON {
			show = printJSON
		}
		if err := show(report); err != nil {
			return err
		}
		return statusOfReport(report)
	}
	return interruptible(cmd)
}

func verifySources(ctx context.Context, sources []string, options nodes.Options, log *logrus.Logger) (verify.Report, error) {
	options.Strict, options.Lazy, options.Cache.NoIndexes, options.Cache.NoDisk = false, false, true, true
	tree, err := openTree(ctx, sources, options, log)
	if errors.Is(err, fault.ErrDamaged) {
		return verify.Report{Findings: []verify.Finding{verify.FindingOf(".", err)}}, nil
	} else if err != nil {
		return verify.Report{}, err
	}
	defer tree.Close()
	bar := newProgress("verifying", log)
	defer bar.end()
	var work meter.Meter
	defer work.Watch(bar.update)()
	return verify.Tree(ctx, node.TreeOf(tree), &work), ctx.Err()
}

func printReport(report verify.Report) error {
	out := bufio.NewWriter(os.Stdout)
	for _, f := range report.Findings {
		fmt.Fprintf(out, "%s: %s: %s\n", f.Kind, printable(f.Path), printable(f.Message))
	}
	var read, found []string
	for _, part := range []struct {
		count int64
		noun  string
	}{{report.Samples, "sample"}, {report.Chunks, "chunk"}, {report.Frames, "frame"}, {report.Files, "file"}} {
		if part.count > 0 {
			read = append(read, english.Plural(int(part.count), part.noun, ""))
		}
	}
	for _, kind := range []verify.Kind{verify.Damaged, verify.Unsupported, verify.Failed} {
		if n := report.Count(kind); n > 0 {
			found = append(found, fmt.Sprint(n, " ", kind))
		}
	}
	if found == nil {
		found = []string{"no damage found"}
	}
	fmt.Fprintf(out, "read %s: %s\n", strings.Join(append(read, bytesText(report.Bytes)), ", "), strings.Join(found, ", "))
	return out.Flush()
}

func statusOfReport(report verify.Report) error {
	switch {
	case report.Count(verify.Damaged) > 0:
		return fault.Damagedf("damage was found; fetch or copy those sources again")
	case report.Count(verify.Failed) > 0:
		return errors.New("some reads failed, so not everything was verified")
	case report.Count(verify.Unsupported) > 0:
		return fault.Unsupportedf("some parts cannot be decoded, so not everything was verified")
	}
	return nil
}
