package hub

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/arrayfs/arrayfs/internal/fault"
)

const maxTokenSize = 16 << 10

// A token is the user's, or empty.
type token struct {
	value atomic.Value // of a string
	// file is where it is read from, unless a variable gives it.
	file string
	// disabled is HF_HUB_DISABLE_IMPLICIT_TOKEN, with which none is sent.
	disabled bool
}

func findToken() (*token, error) {
	t := &token{disabled: isTrue(os.Getenv("HF_HUB_DISABLE_IMPLICIT_TOKEN"))}
	if t.value.Store(""); t.disabled {
		return t, nil
	}
	if err := t.set("HF_TOKEN", cmp.Or(os.Getenv("HF_TOKEN"), os.Getenv("HUGGING_FACE_HUB_TOKEN"))); err != nil || t.get() != "" {
		return t, err
	}
	home := cmp.Or(os.Getenv("HF_HOME"), filepath.Join(cmp.Or(os.Getenv("XDG_CACHE_HOME"), "~/.cache"), "huggingface"))
	t.file = os.ExpandEnv(cmp.Or(os.Getenv("HF_TOKEN_PATH"), filepath.Join(home, "token")))
	if below, ok := strings.CutPrefix(t.file, "~/"); ok {
		user, err := os.UserHomeDir()
		if err != nil {
			t.file = ""
			return t, nil //nolint:nilerr // With no home there is no token file.
		}
		t.file = filepath.Join(user, below)
	}
	if whole, err := filepath.Abs(t.file); err == nil { // A daemon leaves its working directory.
		t.file = whole
	}
	return t, t.load()
}

func (t *token) get() string { return t.value.Load().(string) }

func (t *token) set(from, text string) error {
	text = strings.TrimSpace(text)
	if len(text) >= maxTokenSize || strings.ContainsFunc(text, func(c rune) bool { return c <= ' ' || c > '~' }) {
		return fault.Usagef("%s holds something other than one token; set HF_TOKEN to a token, or run `hf auth login`", from)
	}
	t.value.Store(text)
	return nil
}

// load reads the token's file, if there is one.
func (t *token) load() error {
	file, err := os.Open(t.file)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	var text []byte
	if err == nil {
		defer file.Close()
		text, err = io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxTokenSize))
	}
	if err != nil {
		return fault.Usagef("cannot read the Hub's token: %v; set HF_TOKEN, or HF_HUB_DISABLE_IMPLICIT_TOKEN=1 to go without", err)
	}
	return t.set(t.file, string(text))
}

// advice says how to be let in.
func (t *token) advice() string {
	switch {
	case t.disabled:
		return "unset HF_HUB_DISABLE_IMPLICIT_TOKEN and set HF_TOKEN"
	case t.get() == "":
		return "set HF_TOKEN or run `hf auth login`"
	case t.file != "":
		return "check the token in " + t.file + ", or set HF_TOKEN"
	}
	return "check that HF_TOKEN is valid and may read it"
}
