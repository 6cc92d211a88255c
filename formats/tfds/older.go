package tfds

import (
	"encoding/json"
	"strings"
)

// Before features had a protocol buffer, each was a Python class and that
// class's own JSON. For a while the two forms nested in each other:
//
//	{"type": CLASS, "content": OWN}
//	{"type": CLASS, "content": MESSAGE, "proto_cls": ...}
//	{"pythonClassName": CLASS, "jsonFeature": {"json": "OWN"}}
type olderForm struct {
	Type        string
	Content     json.RawMessage
	ProtoClass  string `json:"proto_cls"`
	JSONFeature *struct{ JSON string }
}

// UnmarshalJSON reads a shape as a message, or as a list where null is unknown.
func (s *shape) UnmarshalJSON(text []byte) error {
	if text[0] == '[' {
		return json.Unmarshal(text, &s.Dimensions)
	}
	type message shape
	return json.Unmarshal(text, (*message)(s))
}

// modernise fills in the kind of a feature that is in an older form.
func (f *feature) modernise() error {
	class, content := f.Type, f.Content
	if f.JSONFeature != nil {
		class, content = f.PythonClassName, []byte(f.JSONFeature.JSON)
	}
	switch class[strings.LastIndexByte(class, '.')+1:] {
	case "FeaturesDict":
		f.FeaturesDict = new(featuresDict)
		if f.ProtoClass != "" {
			return json.Unmarshal(content, f.FeaturesDict)
		}
		return json.Unmarshal(content, &f.FeaturesDict.Features)
	case "Sequence", "Dataset":
		return json.Unmarshal(content, &f.Sequence)
	case "Tensor", "Scalar":
		return json.Unmarshal(content, &f.Tensor)
	case "Audio":
		return json.Unmarshal(content, &f.Audio)
	case "Image":
		return json.Unmarshal(content, &f.Image)
	case "Video":
		f.Video = new(struct{})
	case "TranslationVariableLanguages":
		f.Translation = &translation{VariableLanguagesPerExample: true}
	case "Translation":
		return json.Unmarshal(content, &f.Translation)
	case "ClassLabel":
		f.ClassLabel = new(struct{})
	case "BBoxFeature":
		f.BoundingBox = &tensor{Shape: shape{[]json.Number{"4"}}, Dtype: "float32"}
	}
	return nil
}
