// Package huggingface reads what the library `datasets` stores in the metadata of a table.
package huggingface

import "github.com/arrayfs/arrayfs/internal/data/value"

// Key is the entry of the metadata that holds the JSON.
const Key = "huggingface"

// Classes returns the names of each ClassLabel feature, by its path with dots.
// Metadata that cannot be read declares none, as it does for the library.
func Classes(metadata string) map[string][]string {
	document, _ := value.ParseJSON([]byte(metadata))
	classes := map[string][]string{}
	features, _ := get(get(document, "info"), "features").(value.Object)
	for _, feature := range features {
		addClasses(classes, feature.Key, feature.Value)
	}
	return classes
}

func get(v value.Value, key string) value.Value {
	object, _ := v.(value.Object)
	return object.Get(key)
}

func addClasses(classes map[string][]string, path string, feature value.Value) {
	if list, ok := feature.(value.List); ok && len(list) == 1 {
		addClasses(classes, path, list[0])
		return
	}
	kind, typed := get(feature, "_type").(value.Text)
	switch object, _ := feature.(value.Object); {
	case !typed:
		for _, field := range object {
			addClasses(classes, path+"."+field.Key, field.Value)
		}
	case kind == "ClassLabel":
		names, _ := object.Get("names").(value.List)
		for _, name := range names {
			text, _ := value.Key(name)
			classes[path] = append(classes[path], text)
		}
	default: // A Sequence or a List has its item here.
		addClasses(classes, path, object.Get("feature"))
	}
}
