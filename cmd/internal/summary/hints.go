package summary

import (
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/internal/node"
)

const (
	pathsTitle = "paths to try"
	// outputsPerRow keeps a row within 80 columns.
	outputsPerRow = 6
)

// WithHints adds what opens by name to a summary, before its paths to try.
func WithHints(sections []Section, hints node.Hints) []Section {
	outputs, views := Section{Title: "outputs"}, Section{Title: "views"}
	for row := range slices.Chunk(hints.Outputs, outputsPerRow) {
		outputs.add(strings.Join(row, "  "))
	}
	for _, view := range hints.Views {
		views.add(view.Example, view.Help)
	}
	at := slices.IndexFunc(sections, func(s Section) bool { return s.Title == pathsTitle })
	if at < 0 {
		at = len(sections)
	}
	return slices.Insert(sections, at, slices.DeleteFunc([]Section{outputs, views}, func(s Section) bool { return s.Rows == nil })...)
}
