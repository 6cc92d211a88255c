package card

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const twoConfigs = `---
license: mit
license: other
base: &base {data_dir: en, default: no}
configs:
- {<<: *base, config_name: 2020, default: yes}
- config_name: no
  columns: [a]
  data_files:
  - {split: test, path: [a, b]}
---
# Prose
---
configs: no YAML
`

func TestACardReadsTheSameHoweverItIsSaved(t *testing.T) {
	want := []Config{{Name: "2020", Default: true, Dir: "en"}, {Name: "no", Splits: []Split{{"test", []string{"a", "b"}}}, Options: []string{"columns"}}}
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(twoConfigs)
	for _, text := range []string{
		twoConfigs, "\ufeff" + twoConfigs, "\n \n" + twoConfigs, wide, strings.ReplaceAll(twoConfigs, "\n", "\r\n"), strings.ReplaceAll(twoConfigs, "\n", "\r"),
		strings.ReplaceAll(twoConfigs, "\n", " \n"), twoConfigs + "caf\xe9",
	} {
		if got, err := Parse([]byte(text)); !reflect.DeepEqual(got, want) {
			t.Errorf("%q gives %v (%v)", text, got, err)
		}
	}
	for _, text := range []string{"", "# Prose\n---\nconfigs: [\n---\n", "---\n---\n", "---\nprose\n", "---\nconfigs:\n---", "---\nprose\n---\n"} {
		if got, err := Parse([]byte(text)); got != nil || err != nil {
			t.Errorf("%q gives %v (%v), want no configs", text, got, err)
		}
	}
}

// The options are CsvConfig's, which datasets hands to pandas.read_csv.
func TestOptionsThatGiveOtherCellsAreNoted(t *testing.T) {
	for options, want := range map[string]string{`sep: "|"`: "sep", `sep: "\t", quoting: 3`: "quoting", `delimiter: ";"`: ""} {
		got, err := ParseYAML([]byte("configs: [{config_name: a, " + options + "}]"))
		if err != nil || strings.Join(got[0].Options, " ") != want {
			t.Errorf("%s gives %v (%v), want %q", options, got, err, want)
		}
	}
}

func TestABadCardIsRefusedWithItsCause(t *testing.T) {
	many := fmt.Sprintf("p: &p [%s]\nc: &c {config_name: a, data_files: *p}\nconfigs: [%s]", strings.Repeat("a,", 2000), strings.Repeat("*c,", 2000))
	for yaml, cause := range map[string]string{
		"a: 1\n\tb: 2":            "does not parse: line 2",
		"configs: a":              "line 2: configs is not a list",
		"configs:\n- data_dir: a": "line 3: a config has no config_name",
		"configs: [{config_name: a, data_files: {train: a}}]":                                 "each have a split and a path",
		"configs: [{config_name: a, data_files: [{split: a, path: a}, {split: a, path: b}]}]": "comes twice",
		"configs: [{config_name: [a]}]":                                                       "a name or a path",
		"configs: [&a {<<: [*a, *a]}]":                                                        "merge keys",
		many:                                                                                  "aliases",
		"a: " + strings.Repeat("[", 100_000):                                                  "does not parse",
		"a: " + strings.Repeat("b", MaxYAML):                                                  "past the limit",
	} {
		if _, err := Parse([]byte("---\n" + yaml + "\n---\n")); !strings.Contains(fmt.Sprint(err), cause) {
			t.Errorf("%.80q gives %v, want %q", yaml, err, cause)
		}
	}
	if _, err := Parse([]byte("---\nconfigs: []\n")); err == nil {
		t.Error("YAML that does not end is taken")
	}
}

func TestWhichConfigIsPicked(t *testing.T) {
	a, b, named, flagged := Config{Name: "a"}, Config{Name: "b"}, Config{Name: "default"}, Config{Name: "c", Default: true}
	for _, c := range []struct {
		all        []Config
		name, want string
	}{
		{nil, "", "default"}, {nil, "default", "default"}, {[]Config{a}, "", "a"}, {[]Config{a, named}, "", "default"}, {[]Config{a, flagged}, "", "c"},
		{[]Config{a, flagged}, "a", "a"}, {nil, "a", "one of: default"}, {[]Config{a, b}, "", "one of: a, b"}, {[]Config{a, b}, "A", "one of: a, b"},
		{[]Config{named, flagged}, "", "one of: default, c"},
	} {
		if got, err := Pick(c.all, c.name); got.Name != c.want && (err == nil || !strings.HasSuffix(err.Error(), c.want)) {
			t.Errorf("%q of %v gives %v (%v), want %s", c.name, c.all, got, err, c.want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(twoConfigs))
	f.Fuzz(func(t *testing.T, text []byte) {
		configs, _ := Parse(text)
		for _, config := range configs {
			if picked, err := Pick(configs, config.Name); err != nil || picked.Name != config.Name {
				t.Errorf("the config %q cannot be picked: %v", config.Name, err)
			}
		}
	})
}
