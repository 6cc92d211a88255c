package hub

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/arrayfs/arrayfs/internal/fault"
)

// The expected parts are those of huggingface_hub's parse_hf_uri.
func TestNames(t *testing.T) {
	for location, want := range map[string][4]string{
		"hf://org/net":                                   {"models", "org/net", "", ""},
		"hf://models/org/net/a/":                         {"models", "org/net", "", "a/"},
		"hf://spaces/org/app@v1.0":                       {"spaces", "org/app", "v1.0", ""},
		"hf://datasets/org/set/a@1%20.txt":               {"datasets", "org/set", "", "a@1%20.txt"},
		"hf://datasets/org/set@fix%2Flabels/a/*.tar":     {"datasets", "org/set", "fix/labels", "a/*.tar"},
		"hf://datasets/org/set@fix/labels":               {"datasets", "org/set", "fix", "labels"},
		"hf://datasets/org/set@refs/convert/parquet/a":   {"datasets", "org/set", "refs/convert/parquet", "a"},
		"hf://datasets/org/set@refs/convert/duck-db.1":   {"datasets", "org/set", "refs/convert/duck-db.1", ""},
		"hf://datasets/org/set@refs/pr/10/a":             {"datasets", "org/set", "refs/pr/10", "a"},
		"hf://datasets/org/set@refs%2Fpr%2F10/refs/pr/1": {"datasets", "org/set", "refs/pr/10", "refs/pr/1"},
	} {
		if n, key, err := parse(location); err != nil || [4]string{n.kind, n.id, n.revision, key} != want {
			t.Errorf("%s is %+v and %q (%v)", location, n, key, err)
		}
	}
	for _, location := range []string{"hf://", "hf://gpt2", "hf://datasets/squad", "hf://dataset/org/set", "hf://org/net@", "hf://org/*", "hf://datasets/../x", "hf://me:word@org/net"} {
		if _, _, err := parse(location); !errors.Is(err, fault.ErrUsage) {
			t.Errorf("%s gave %v", location, err)
		}
	}
}

func TestTheTokenIsFoundWhereHuggingFaceLooks(t *testing.T) {
	home := t.TempDir()
	for _, name := range []string{"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "HF_TOKEN_PATH", "HF_HOME", "XDG_CACHE_HOME", "HF_HUB_DISABLE_IMPLICIT_TOKEN"} {
		t.Setenv(name, "")
	}
	// Each step overrides those before it.
	for _, step := range []struct{ variable, value, file, text, want string }{
		{"HOME", home, "", "", ""},
		{"HOME", home, ".cache/huggingface/token", "hf_1\n", "hf_1"},
		{"XDG_CACHE_HOME", home + "/xdg", "xdg/huggingface/token", " hf_2\r\n", "hf_2"},
		{"HF_HOME", "~/hf", "hf/token", "\ufeffhf_3", "hf_3"},
		{"HF_TOKEN_PATH", "$HOME/other", "other", "\xff\xfeh\x004\x00", "h4"},
		{"HUGGING_FACE_HUB_TOKEN", "hf_5", "", "", "hf_5"},
		{"HF_TOKEN", "hf_6\n", "", "", "hf_6"},
		{"HF_HUB_DISABLE_IMPLICIT_TOKEN", "0", "", "", "hf_6"},
		{"HF_HUB_DISABLE_IMPLICIT_TOKEN", "yes", "", "", ""},
	} {
		t.Setenv(step.variable, step.value)
		if file := filepath.Join(home, step.file); step.file != "" {
			if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(step.text), 0o600)); err != nil {
				t.Fatal(err)
			}
		}
		if got, err := findToken(); err != nil || got.get() != step.want {
			t.Fatalf("%+v: got %v, %v", step, got, err)
		}
	}
}
