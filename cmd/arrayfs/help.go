package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// helpWidth is the column at which the descriptions of flags wrap.
const helpWidth = 100

// flagGroups are flags that --help lists under headings, which cobra cannot do.
// To parsing, completions and man pages they are ordinary flags.
type flagGroups []*pflag.FlagSet

// start begins a group, and returns the set to define its flags in.
func (g *flagGroups) start(heading string) *pflag.FlagSet {
	*g = append(*g, newGroup(heading))
	return (*g)[len(*g)-1]
}

func newGroup(heading string) *pflag.FlagSet {
	set := pflag.NewFlagSet(heading, pflag.ContinueOnError)
	set.SortFlags = false
	return set
}

// addTo gives the flags to cmd, which must have no subcommands.
func (g flagGroups) addTo(cmd *cobra.Command) {
	cmd.Flags().SortFlags = false
	for _, set := range g {
		cmd.Flags().AddFlagSet(set)
	}
	cmd.SetUsageFunc(g.printUsage)
}

// printUsage lists the command's own flags first, and then each group.
func (g flagGroups) printUsage(cmd *cobra.Command) error {
	own := newGroup("Flags")
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if !slices.ContainsFunc(g, func(set *pflag.FlagSet) bool { return set.Lookup(flag.Name) != nil }) {
			own.AddFlag(flag)
		}
	})
	var text strings.Builder
	fmt.Fprintf(&text, "Usage:\n  %s\n\nExamples:\n%s\n", cmd.UseLine(), cmd.Example)
	for _, set := range slices.Concat(flagGroups{own}, g) {
		fmt.Fprintf(&text, "\n%s:\n%s", set.Name(), set.FlagUsagesWrapped(helpWidth))
	}
	_, err := fmt.Fprint(cmd.OutOrStderr(), text.String())
	return err
}

// addCommandGroup adds commands that the top --help lists under a heading.
func addCommandGroup(root *cobra.Command, heading string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: heading, Title: heading + ":"})
	for _, cmd := range commands {
		cmd.GroupID = heading
	}
	root.AddCommand(commands...)
}
