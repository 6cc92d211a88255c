package card

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	// maxValues bounds the values that are read, each alias counted anew.
	maxValues = 1 << 20
	// maxMerges bounds how deep merge keys nest, since an anchor can merge itself.
	maxMerges = 16
)

// A reader takes values from YAML's nodes, and keeps the first error. Decoding into structs
// would not do: it refuses a repeated key, of which PyYAML takes the last. A nil node is null.
type reader struct {
	values int
	err    error
}

func (r *reader) fail(at *yaml.Node, cause string) {
	if r.err == nil {
		r.err = fmt.Errorf("line %d: %s", at.Line, cause)
	}
}

// value follows an alias.
func (r *reader) value(n *yaml.Node) *yaml.Node {
	if r.values++; r.values > maxValues {
		r.fail(n, fmt.Sprintf("with its aliases the YAML is past the limit of %d values", maxValues))
	}
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	if n.Tag == "!!null" {
		return nil
	}
	return n
}

// items returns those of a list that are not null. Anything else is a list of one.
func (r *reader) items(n *yaml.Node) (items []*yaml.Node) {
	if n == nil || r.err != nil {
		return nil
	} else if n.Kind != yaml.SequenceNode {
		return []*yaml.Node{n}
	}
	for _, item := range n.Content {
		if item = r.value(item); item != nil {
			items = append(items, item)
		}
	}
	return items
}

// mapping returns no keys for what is not a mapping.
func (r *reader) mapping(n *yaml.Node) map[string]*yaml.Node { return r.merged(n, 0) }

func (r *reader) merged(n *yaml.Node, depth int) map[string]*yaml.Node {
	if depth > maxMerges {
		r.fail(n, fmt.Sprintf("its merge keys are nested past the limit of %d", maxMerges))
	}
	if n.Kind != yaml.MappingNode || r.err != nil {
		return nil
	}
	keys, own := map[string]*yaml.Node{}, map[string]*yaml.Node{}
	for pair := range slices.Chunk(n.Content, 2) {
		if pair[0].Tag != "!!merge" {
			own[pair[0].Value] = r.value(pair[1])
			continue
		}
		for _, other := range slices.Backward(r.items(r.value(pair[1]))) { // The first wins.
			maps.Copy(keys, r.merged(other, depth+1))
		}
	}
	maps.Copy(keys, own)
	return keys
}

// text returns a scalar as it is written, so that a config may be called 2020 or no.
func (r *reader) text(n *yaml.Node) string {
	if n == nil {
		return ""
	} else if n.Kind != yaml.ScalarNode {
		r.fail(n, "a name or a path is expected here")
	}
	return n.Value
}

func (r *reader) texts(n *yaml.Node) (texts []string) {
	for _, item := range r.items(n) {
		texts = append(texts, r.text(item))
	}
	return texts
}

// isTrue takes the words of YAML 1.1, which PyYAML reads.
func isTrue(n *yaml.Node) bool {
	return n != nil && !slices.Contains([]string{"", "0", "false", "no", "off"}, strings.ToLower(n.Value))
}
