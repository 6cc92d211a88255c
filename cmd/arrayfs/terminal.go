package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/mattn/go-runewidth"
	"golang.org/x/term"
)

// printable escapes what a terminal would act on. Names come from datasets,
// so all text for people and logs goes through it.
func printable(text string) string {
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if r != utf8.RuneError && strconv.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteToASCII(text[:size]), `"`))
		}
		text = text[size:]
	}
	return out.String()
}

// printableLines is printable for text whose lines and indents are ours.
func printableLines(text string) string {
	lines := strings.Split(strings.ReplaceAll(strings.TrimSpace(text), "\t", "  "), "\n")
	for i := range lines {
		lines[i] = printable(lines[i])
	}
	return strings.Join(lines, "\n")
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func printJSON[T any](report T) error {
	text, err := json.MarshalIndent(report, "", "  ")
	if err != nil {
		return err
	}
	return printJSONText(append(text, '\n'))
}

// bareInJSON is what JSON need not escape but a terminal acts on.
var bareInJSON = regexp.MustCompile(`[\x7f-\x9f\x{202a}-\x{202e}\x{2066}-\x{2069}]`)

func printJSONText(text []byte) error {
	if isTerminal(os.Stdout) {
		text = bareInJSON.ReplaceAllFunc(text, func(r []byte) []byte { return fmt.Appendf(nil, `\u%04x`, bytes.Runes(r)[0]) })
	}
	_, err := os.Stdout.Write(text)
	return err
}

// printTable aligns rows of text that may come from a dataset. A row's last cell takes no part in that.
func printTable(indent string, rows [][]string) error {
	var widths []int
	for i, row := range rows {
		for len(row) > 1 && row[len(row)-1] == "" {
			row = row[:len(row)-1]
		}
		rows[i] = row
		for column := range row {
			if row[column] = printable(row[column]); column == len(widths) {
				widths = append(widths, 0)
			}
			if column < len(row)-1 {
				widths[column] = max(widths[column], runewidth.StringWidth(row[column]))
			}
		}
	}
	for _, row := range rows {
		for column := range len(row) - 1 {
			row[column] = runewidth.FillRight(row[column], widths[column])
		}
		if _, err := fmt.Println(indent + strings.Join(row, "  ")); err != nil {
			return err
		}
	}
	return nil
}

func bytesText(n int64) string { return humanize.IBytes(uint64(n)) }
