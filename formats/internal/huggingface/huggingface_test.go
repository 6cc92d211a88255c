package huggingface

import (
	"reflect"
	"testing"
)

func TestLabelsAreFoundAtAnyDepth(t *testing.T) {
	const label = `{"names": ["a", "b"], "_type": "ClassLabel"}`
	got := Classes(`{"info": {"features": {"label": ` + label + `, "tags": {"feature": ` + label + `, "_type": "Sequence"},
		"objects": [{"kind": ` + label + `, "area": {"dtype": "int64", "_type": "Value"}}]}}}`)
	if names := []string{"a", "b"}; !reflect.DeepEqual(got, map[string][]string{"label": names, "tags": names, "objects.kind": names}) {
		t.Errorf("got %v", got)
	}
	if got := Classes("{"); len(got) > 0 {
		t.Errorf("metadata that is cut gave %v", got)
	}
}
