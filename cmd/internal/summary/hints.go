package summary

import (
	"slices"
	"strings"
)

// These keep a row within 80 columns.
const outputsPerRow, viewsPerRow = 6, 4

// outputs lists the formats that the dataset can be read as.
func (w *writer) outputs() Section {
	section := Section{Title: "outputs"}
	section.fill(w.Hints.Outputs, outputsPerRow)
	return section
}

// views lists an array's views. They are the same for every array, so it is brief unless asked.
func (w *writer) views() Section {
	if w.ExplainViews {
		section := Section{Title: "views"}
		for _, view := range w.Hints.Views {
			section.add(view.Example, view.Help)
		}
		return section
	}
	var examples []string
	for _, view := range w.Hints.Views {
		examples = append(examples, view.Example)
	}
	section := Section{Title: "views (--views explains them)"}
	section.fill(examples, viewsPerRow)
	return section
}

func (s *Section) fill(words []string, perRow int) {
	for row := range slices.Chunk(words, perRow) {
		s.add(strings.Join(row, "  "))
	}
}
