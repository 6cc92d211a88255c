package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/arrayfs/arrayfs/internal/mounts"
)

func newStatus() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status [MOUNTPOINT]",
		Short: "Show the live mounts, and the causes of their last errors",
		Long: `Status shows what each mount has served and how its cache does. After an
"Input/output error" it gives the reason. Any path in a mount stands for the mount.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			entries, err := mounts.List()
			if len(args) == 1 {
				entries = make([]mounts.Entry, 1)
				entries[0], err = findMount(mounts.Holding(args[0]))
			}
			if err != nil {
				return err
			}
			statuses := []mounts.Status{}
			for _, entry := range entries {
				statuses = append(statuses, entry.Status())
			}
			if asJSON {
				return printJSON(statuses)
			}
			printStatuses(statuses)
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON list, with an object for each mount")
	return cmd
}

func printStatuses(statuses []mounts.Status) {
	if len(statuses) == 0 {
		fmt.Println("nothing is mounted")
	}
	row := func(name, format string, args ...any) {
		fmt.Printf("  %-7s %s\n", name, printable(fmt.Sprintf(format, args...)))
	}
	for _, s := range statuses {
		fmt.Println(printable(s.MountPoint))
		row("source", "%s", s.Source)
		if s.Unreachable != "" {
			row("state", "%s", s.Unreachable)
			continue
		}
		row("process", "%d, since %s", s.PID, s.Started.Format(time.DateTime))
		row("served", "%s by mmap, %s by decoding", bytesText(s.MmapBytes), bytesText(s.DecodedBytes))
		row("cache", "%s of %s, %d%% hits", bytesText(s.CacheUsed), bytesText(s.CacheSize), 100*s.CacheHits/max(s.CacheHits+s.CacheMisses, 1))
		for _, task := range s.Tasks {
			row("busy", "%s", task)
		}
		if s.Overlay != "" {
			row("overlay", "%s", s.Overlay)
		}
		if s.LogFile != "" {
			row("log", "%s", s.LogFile)
		}
		row("errors", "%d", s.ErrorCount)
		for _, failure := range s.Errors {
			row("", "%s (%dx) %s", failure.Time.Format(time.TimeOnly), failure.Count, failure.Message)
		}
	}
}
