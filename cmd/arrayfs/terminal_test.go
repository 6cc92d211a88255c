package main

import (
	"bytes"
	"testing"
	"time"

	"github.com/sirupsen/logrus"
)

func TestPrintable(t *testing.T) {
	for text, want := range map[string]string{
		"plain, größe 日本":    "plain, größe 日本",
		"\x1b[2J\a\r\n\t":    `\x1b[2J\a\r\n\t`,
		"\u009b\u202e\x7f":   `\u009b\u202e\x7f`,
		"not \xff\x9b UTF-8": `not \xff\x9b UTF-8`,
	} {
		if got := printable(text); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestProgressIsLinesWithoutATerminal(t *testing.T) {
	var said bytes.Buffer
	log := newLog()
	log.SetOutput(&said)
	for _, c := range []struct {
		age         time.Duration
		level       logrus.Level
		done, total int64
		want        string
	}{
		{-time.Hour, logrus.InfoLevel, 1 << 20, 4 << 20, ""},
		{time.Hour, logrus.WarnLevel, 1 << 20, 4 << 20, ""},
		{time.Hour, logrus.InfoLevel, 1 << 20, 4 << 20, "arrayfs: indexing: 1.0 MiB of 4.0 MiB, ... B/s"},
		{time.Hour, logrus.InfoLevel, 1 << 20, 0, "arrayfs: indexing: 1.0 MiB, ... B/s"},
	} {
		said.Reset()
		log.SetLevel(c.level)
		p := &progress{what: "indexing", log: log, started: time.Now().Add(-c.age), next: time.Now().Add(-c.age)}
		p.update(c.done, c.total)
		p.end()
		if !matches(c.want, said.String()) {
			t.Errorf("%+v: got %q", c, said.String())
		}
	}
}
