// Package card reads the configs of a dataset card: the YAML at the top of the
// README.md of a dataset on the Hugging Face Hub. Start at Parse.
//
//	---
//	configs:
//	- config_name: english
//	  default: true
//	  data_dir: en
//	  data_files:           # or a pattern, or a list of them, which is the split "train"
//	  - split: test
//	    path: test-*        # or a list
//	---
package card

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// MaxYAML bounds the YAML of a card.
	MaxYAML = 4 << 20
	// HeadSize is how much of a README Parse needs, in any encoding.
	HeadSize = 2*MaxYAML + 4096
	// DefaultName is the config that needs no "default: true", and the only one of a card that has none.
	DefaultName = "default"
	// DefaultSplit holds the files that are given no split.
	DefaultSplit = "train"
)

// A Config is one way to read a repository.
type Config struct {
	Name    string
	Default bool
	// Dir is the folder that the patterns start from, or "".
	Dir string
	// Splits is nil where the names of the files tell them.
	Splits []Split
	// Options are those keys that would have the datasets library read other rows or columns.
	Options []string
}

// A Split is the files that some patterns match.
type Split struct {
	Name     string
	Patterns []string
}

var readerOptions = []string{
	"column_names", "columns", "comment", "delimiter", "encoding", "escapechar", "field", "filters", "header", "names", "nrows",
	"quotechar", "quoting", "sep", "skipfooter", "skiprows", "usecols",
}

// isFound reports a delimiter that a table's own header shows.
func isFound(option, value string) bool {
	return (option == "sep" || option == "delimiter") && slices.Contains([]string{",", ";", "\t", `\t`}, value)
}

var (
	opening = regexp.MustCompile(`^\s*---[ \t]*\n`)
	closing = regexp.MustCompile(`(?m)^---[ \t]*$`)
	configs = regexp.MustCompile(`(?m)^configs:`)
)

// Parse returns the configs of a README, given its first HeadSize bytes. A card may have none.
func Parse(readme []byte) ([]Config, error) {
	text := clean(readme)
	start := opening.Find(text)
	if start == nil {
		return nil, nil
	}
	text = text[len(start):]
	end := closing.FindIndex(text)
	if end == nil && len(readme) < HeadSize {
		if configs.Match(text) {
			return nil, errors.New("its YAML does not end; close it with a line of ---")
		}
		return nil, nil
	} else if end != nil {
		text = text[:end[0]]
	}
	// The blank lines keep the numbers in messages those of the README.
	return parse(append(bytes.Repeat([]byte("\n"), bytes.Count(start, []byte("\n"))), text...))
}

// ParseYAML is Parse for a file that is YAML alone.
func ParseYAML(text []byte) ([]Config, error) { return parse(clean(text)) }

// clean returns UTF-8 with no byte order mark, whose lines end in LF.
func clean(text []byte) []byte {
	text, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), text) // What it cannot decode it replaces.
	return bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
}

func parse(text []byte) ([]Config, error) {
	if len(text) > MaxYAML {
		return nil, fmt.Errorf("its YAML is past the limit of %d bytes", MaxYAML)
	}
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		return nil, fmt.Errorf("its YAML does not parse: %s", strings.TrimPrefix(err.Error(), "yaml: "))
	}
	if len(document.Content) == 0 {
		return nil, nil
	}
	r := new(reader)
	list := r.mapping(document.Content[0])["configs"]
	if list != nil && list.Kind != yaml.SequenceNode {
		r.fail(list, "configs is not a list")
	}
	var all []Config
	places := map[string]int{}
	for _, item := range r.items(list) {
		config := r.config(item)
		if at, again := places[config.Name]; again {
			all[at] = config
		} else {
			places[config.Name], all = len(all), append(all, config)
		}
	}
	if r.err != nil {
		return nil, r.err
	}
	return all, nil
}

func (r *reader) config(item *yaml.Node) Config {
	keys := r.mapping(item)
	config := Config{Name: r.text(keys["config_name"]), Default: isTrue(keys["default"]), Dir: r.text(keys["data_dir"])}
	if config.Name == "" {
		r.fail(item, "a config has no config_name")
	}
	for _, option := range readerOptions {
		if keys[option] != nil && !isFound(option, keys[option].Value) {
			config.Options = append(config.Options, option)
		}
	}
	files := keys["data_files"]
	if files == nil {
		return config
	}
	items := r.items(files)
	if !slices.ContainsFunc(items, func(n *yaml.Node) bool { return n.Kind == yaml.MappingNode }) {
		config.Splits = []Split{{DefaultSplit, r.texts(files)}}
		return config
	}
	seen := map[string]bool{}
	for _, item := range items {
		keys := r.mapping(item)
		split := Split{r.text(keys["split"]), r.texts(keys["path"])}
		if split.Name == "" || keys["path"] == nil {
			r.fail(item, "data_files is a pattern, a list of patterns, or a list of items that each have a split and a path")
		} else if seen[split.Name] {
			r.fail(item, fmt.Sprintf("the split %.80q comes twice; give it one list of paths", split.Name))
		}
		seen[split.Name], config.Splits = true, append(config.Splits, split)
	}
	return config
}

// Pick returns the config of that name, or the default one if name is empty. An error lists the names.
func Pick(all []Config, name string) (Config, error) {
	if len(all) == 0 {
		all = []Config{{Name: DefaultName}}
	}
	fitting := slices.DeleteFunc(slices.Clone(all), func(c Config) bool {
		if name != "" {
			return c.Name != name
		}
		return len(all) > 1 && !c.Default && c.Name != DefaultName
	})
	if len(fitting) == 1 {
		return fitting[0], nil
	}
	names := make([]string, len(all))
	for i, config := range all {
		names[i] = config.Name
	}
	cause := "it has several configs and no default"
	if name != "" {
		cause = "it has no config " + strconv.Quote(name)
	} else if len(fitting) > 1 {
		cause = "it has several default configs"
	}
	return Config{}, fmt.Errorf("%s; pass --config with one of: %s", cause, strings.Join(names, ", "))
}
