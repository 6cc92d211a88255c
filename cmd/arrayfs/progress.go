package main

import (
	"context"
	"os"
	"time"

	"github.com/sirupsen/logrus"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources/collector"
	"github.com/arrayfs/arrayfs/nodes"
)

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

// update takes the bytes done, and the total so far, or 0 where none is known.
func (p *progress) update(done, total int64) {
	now := time.Now()
	if done+total == 0 || now.Before(p.next) || !p.log.IsLevelEnabled(logrus.InfoLevel) {
		return
	}
	if !isTerminal(os.Stderr) {
		p.next = now.Add(lineEvery)
		amount := bytesText(done)
		if total > 0 {
			amount += " of " + bytesText(total)
		}
		p.log.Infof("%s: %s, %s/s", p.what, amount, bytesText(int64(float64(done)/now.Sub(p.started).Seconds())))
		return
	}
	if p.bar == nil {
		p.show(total > 0)
	}
	p.bar.SetTotal(total, false)
	p.bar.SetCurrent(done)
}

// show starts the display, through which log lines then pass so that they stay above it.
func (p *progress) show(hasTotal bool) {
	p.display = mpb.New(mpb.WithOutput(os.Stderr))
	p.log.SetOutput(p.display)
	name, rate := decor.Name(p.what+" "), decor.NewAverageSpeed(decor.SizeB1024(0), "% .0f", p.started)
	if !hasTotal {
		p.bar = p.display.New(0, mpb.NopStyle(), mpb.BarRemoveOnComplete(),
			mpb.PrependDecorators(name, decor.CurrentKibiByte("% .1f, "), rate))
		return
	}
	p.bar = p.display.AddBar(0, mpb.BarRemoveOnComplete(),
		mpb.PrependDecorators(name, decor.CountersKibiByte("% .1f / % .1f")),
		mpb.AppendDecorators(rate, decor.Name("  "), decor.NewAverageETA(decor.ET_STYLE_GO, p.started, nil), decor.Name(" left")))
}

func (p *progress) end() {
	if p.bar != nil {
		p.log.SetOutput(os.Stderr)
		p.bar.SetTotal(-1, true)
		p.display.Wait()
	}
}

// openTree opens sources, with warnings and progress on log.
func openTree(ctx context.Context, sources []string, options nodes.Options, log *logrus.Logger) (*nodes.Tree, error) {
	bar := newProgress("indexing", log)
	defer bar.end()
	options.Log, options.Progress = log, bar.update
	tree, err := nodes.OpenContext(ctx, sources, options)
	if err == nil {
		rt := node.TreeOf(tree).Runtime
		rt.Workers.Go(func(ctx context.Context) { collector.Govern(ctx, rt.Cache) })
	}
	return tree, err
}
