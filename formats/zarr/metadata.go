package zarr

import (
	"slices"
	"strconv"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/tiles"
)

// An array is what the metadata of either version says.
type array struct {
	shape []int64
	// chunks is the shape of what one key holds: a chunk or a shard.
	chunks []int64
	// item is unset where items vary in length.
	item   dtype.Type
	varies bool
	fill   value.Value
	// keyPrefix, if any, is the first part of a chunk's key.
	keyPrefix, separator string
	// mayNest is set where no separator is declared. Writers older than that key
	// used "/" all the same, if their store was a nested one.
	mayNest  bool
	pipeline *pipeline
	info     value.Object
}

// chunkKey returns the key of the chunk or shard at a position in the grid.
func (a *array) chunkKey(at []int64, separator string) string {
	key := []byte(a.keyPrefix)
	for _, i := range at {
		if len(key) > 0 {
			key = append(key, separator...)
		}
		key = strconv.AppendInt(key, i, 10)
	}
	if len(key) == 0 {
		return "0"
	}
	return string(key)
}

func badField(key string, v value.Value) error {
	return fault.Damagedf("%q cannot be %.80s", key, value.Append(nil, v))
}

// lengths reads a list of integers, none of them negative.
func lengths(o value.Object, key string) ([]int64, error) {
	list, ok := o.Get(key).(value.List)
	if !ok {
		return nil, badField(key, o.Get(key))
	}
	if len(list) > tiles.MaxDims {
		return nil, fault.Unsupportedf("%d axes is past the limit of %d", len(list), tiles.MaxDims)
	}
	numbers, ok := value.Lengths(list)
	if !ok {
		return nil, badField(key, list)
	}
	return numbers, nil
}

// choice reads a key that is one of some words. Where it is absent it is the first.
func choice(o value.Object, key string, words ...string) (string, error) {
	v := o.Get(key)
	if v == nil {
		return words[0], nil
	}
	if word, ok := v.(value.Text); ok && slices.Contains(words, string(word)) {
		return string(word), nil
	}
	return "", fault.Unsupportedf("%q is %.80s, and arrayfs knows only %q", key, value.Append(nil, v), words)
}

// An extension is a codec, a data type or another named part of the metadata.
type extension struct {
	name   string
	config value.Object
}

// extensionOf reads version 3's form: a name, or an object with one.
func extensionOf(key string, v value.Value) (extension, error) {
	object, _ := v.(value.Object)
	name, ok := v.(value.Text)
	if !ok {
		if name, ok = object.Get("name").(value.Text); !ok {
			return extension{}, badField(key, v)
		}
	}
	config, _ := object.Get("configuration").(value.Object)
	return extension{string(name), config}, nil
}

func extensionsOf(o value.Object, key string) ([]extension, error) {
	list, ok := o.Get(key).(value.List)
	if !ok {
		return nil, badField(key, o.Get(key))
	}
	all := make([]extension, len(list))
	for i, v := range list {
		var err error
		if all[i], err = extensionOf(key, v); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// readGrid reads the shape, and that of a chunk from a key of grid.
func (a *array) readGrid(document, grid value.Object, key string) (err error) {
	if a.shape, err = lengths(document, "shape"); err != nil {
		return err
	}
	if a.chunks, err = lengths(grid, key); err != nil {
		return err
	}
	if len(a.chunks) != len(a.shape) || slices.Contains(a.chunks, 0) && !slices.Contains(a.shape, 0) {
		return fault.Damagedf("chunks of %v do not fit shape %v", a.chunks, a.shape)
	}
	for i, n := range a.chunks {
		a.chunks[i] = max(n, 1)
	}
	return nil
}

func parseV2(document value.Object) (_ *array, err error) {
	if version := document.Get("zarr_format"); version != value.Int(2) {
		return nil, fault.Unsupportedf("%s has zarr_format %.20s, not 2", arrayV2, value.Append(nil, version))
	}
	a := &array{fill: document.Get("fill_value")}
	if err := a.readGrid(document, document, "chunks"); err != nil {
		return nil, err
	}
	if a.separator, err = choice(document, "dimension_separator", ".", "/"); err != nil {
		return nil, err
	}
	a.mayNest = document.Get("dimension_separator") == nil && len(a.shape) > 1
	descr := document.Get("dtype")
	if a.varies = descr == value.Text("|O") || descr == value.Text("O"); !a.varies {
		if a.item, err = dtype.FromDescr(descr); err != nil {
			return nil, err
		}
	}
	order, err := choice(document, "order", "C", "F")
	if err != nil {
		return nil, err
	}
	codecs, err := codecsV2(document)
	if err != nil {
		return nil, err
	}
	a.pipeline, err = a.pipelineV2(order, codecs)
	return a, err
}

// codecsV2 returns the filters and then the compressor.
func codecsV2(document value.Object) ([]extension, error) {
	filters, ok := document.Get("filters").(value.List)
	if !ok && document.Get("filters") != nil {
		return nil, badField("filters", document.Get("filters"))
	}
	if compressor := document.Get("compressor"); compressor != nil {
		filters = append(slices.Clip(filters), compressor)
	}
	codecs := make([]extension, len(filters))
	for i, v := range filters {
		config, _ := v.(value.Object)
		id, ok := config.Get("id").(value.Text)
		if !ok {
			return nil, badField("compressor or filter", v)
		}
		codecs[i] = extension{string(id), config}
	}
	return codecs, nil
}

var fieldsV3 = []string{
	"zarr_format", "node_type", "attributes", "consolidated_metadata", "shape", "data_type", "chunk_grid",
	"chunk_key_encoding", "fill_value", "codecs", "storage_transformers", "dimension_names",
}

// checkV3 refuses what may change the meaning of a node in a way that arrayfs does not know.
func checkV3(document value.Object) error {
	if version := document.Get("zarr_format"); version != value.Int(3) {
		return fault.Unsupportedf("%s has zarr_format %.20s, not 3", nodeV3, value.Append(nil, version))
	}
	if kind := document.Get("node_type"); kind != value.Text("group") && kind != value.Text("array") {
		return badField("node_type", kind)
	}
	if transformers, _ := document.Get("storage_transformers").(value.List); len(transformers) > 0 {
		return fault.Unsupportedf("arrayfs does not read the storage transformers %.80s", value.Append(nil, transformers))
	}
	for _, pair := range document {
		object, _ := pair.Value.(value.Object)
		if !slices.Contains(fieldsV3, pair.Key) && object.Get("must_understand") != value.Bool(false) {
			return fault.Unsupportedf("%s has the extension %.80q, which arrayfs does not know", nodeV3, pair.Key)
		}
	}
	return nil
}

func parseV3(document value.Object) (*array, error) {
	a := &array{fill: document.Get("fill_value")}
	grid, err := extensionOf("chunk_grid", document.Get("chunk_grid"))
	if err != nil {
		return nil, err
	}
	if grid.name != "regular" {
		return nil, fault.Unsupportedf("the chunk grid is %.80q; arrayfs reads only regular ones", grid.name)
	}
	if err := a.readGrid(document, grid.config, "chunk_shape"); err != nil {
		return nil, err
	}
	if err := a.readKeyEncoding(document); err != nil {
		return nil, err
	}
	name, err := extensionOf("data_type", document.Get("data_type"))
	if err != nil {
		return nil, err
	}
	if a.varies = slices.Contains(varyingTypes, name.name); !a.varies {
		if a.item, err = typeV3(name); err != nil {
			return nil, err
		}
	}
	if names := document.Get("dimension_names"); names != nil {
		a.info = a.info.With("dimension_names", names)
	}
	codecs, err := extensionsOf(document, "codecs")
	if err != nil {
		return nil, err
	}
	a.pipeline, err = a.pipelineV3(codecs)
	return a, err
}

func (a *array) readKeyEncoding(document value.Object) error {
	encoding, err := extensionOf("chunk_key_encoding", document.Get("chunk_key_encoding"))
	switch {
	case err != nil:
	case encoding.name == "default":
		a.keyPrefix = "c"
		a.separator, err = choice(encoding.config, "separator", "/", ".")
	case encoding.name == "v2":
		a.separator, err = choice(encoding.config, "separator", ".", "/")
	default:
		err = fault.Unsupportedf("the chunk key encoding %.80q is not one that arrayfs knows", encoding.name)
	}
	return err
}
