package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/sirupsen/logrus"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/arrayfs/arrayfs/nodes"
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

// A lineFormat writes a message a line, after the time or the program's name.
type lineFormat struct{ withTime bool }

func (f lineFormat) Format(entry *logrus.Entry) ([]byte, error) {
	prefix := "arrayfs:"
	if f.withTime {
		prefix = entry.Time.Format(time.RFC3339)
	}
	if entry.Level < logrus.InfoLevel {
		prefix += " " + entry.Level.String() + ":"
	}
	return fmt.Appendln(nil, prefix, printable(entry.Message)), nil
}

func newLog() *logrus.Logger {
	log := logrus.New()
	log.SetFormatter(lineFormat{})
	return log
}

// openTree opens sources, with warnings and progress on log.
func openTree(sources []string, options nodes.Options, log *logrus.Logger) (*nodes.Tree, error) {
	bar := newProgress("indexing", log)
	defer bar.end()
	options.Log, options.Progress = log, bar.update
	return nodes.Open(sources, options)
}

const (
	// quietFor is how long work may take before its progress is shown.
	quietFor = time.Second
	// lineEvery spaces the lines that stand in for a bar where there is no terminal.
	lineEvery = 5 * time.Second
)

// A progress shows long work as a bar on a terminal, and else as log lines.
// One goroutine at a time may use it.
type progress struct {
	what          string
	log           *logrus.Logger
	started, next time.Time
	display       *mpb.Progress
	bar           *mpb.Bar
}

func newProgress(what string, log *logrus.Logger) *progress {
	now := time.Now()
	return &progress{what: what, log: log, started: now, next: now.Add(quietFor)}
}

// update takes the bytes done, and the total so far.
func (p *progress) update(done, total int64) {
	now := time.Now()
	if total == 0 || now.Before(p.next) {
		return
	}
	if !isTerminal(os.Stderr) {
		p.next = now.Add(lineEvery)
		rate := float64(done) / now.Sub(p.started).Seconds()
		p.log.Infof("%s: %s of %s, %s/s", p.what, bytesText(done), bytesText(total), bytesText(int64(rate)))
		return
	}
	if p.bar == nil {
		p.display = mpb.New(mpb.WithOutput(os.Stderr))
		p.bar = p.display.AddBar(0, mpb.BarRemoveOnComplete(),
			mpb.PrependDecorators(decor.Name(p.what+" "), decor.Counters(decor.SizeB1024(0), "% .1f / % .1f")),
			mpb.AppendDecorators(decor.NewAverageSpeed(decor.SizeB1024(0), "% .0f", p.started), decor.Name("  "),
				decor.NewAverageETA(decor.ET_STYLE_GO, p.started, nil), decor.Name(" left")))
		p.log.SetOutput(p.display)
	}
	p.bar.SetTotal(total, false)
	p.bar.SetCurrent(done)
}

func (p *progress) end() {
	if p.bar != nil {
		p.log.SetOutput(os.Stderr)
		p.bar.SetTotal(-1, true)
		p.display.Wait()
	}
}

func bytesText(n int64) string { return humanize.IBytes(uint64(n)) }
