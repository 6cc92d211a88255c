package datasets

import (
	"errors"
	"strings"
	"testing"

	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

func matrixOf(t *testing.T, text string) (string, error) {
	a, err := readTextMatrix(t.Context(), source.Bytes("gain.txt", []byte(text)))
	if err != nil {
		return "", err
	}
	items, err := source.ReadAll(t.Context(), a.Data.Bytes(), maxTextLine)
	return string(value.Append(nil, a.Data.Type().Values(items, a.Data.Shape()))), err
}

func TestATextMatrixReadsTheSameHoweverItIsSaved(t *testing.T) {
	const want = "[[1.0,-2.5],[300.0,4.0]]"
	for name, text := range map[string]string{
		"spaces":     "  1   -2.5\n3e2 +4",
		"tabs":       "1\t-2.5\t\n300\t4\t\n",
		"commas":     "\ufeff1, -2.5\r\n\"300\",4\r\n",
		"semicolons": "1;-2.5;;\n;;;\n300;4;;\n",
		"comments":   "# gain; a, b\n\n1 -2.5 # first\n300 4\n",
		"lone CR":    "1,-2.5\r300,4\r",
		"UTF-16":     "\xff\xfe" + strings.Join(strings.Split("1\t-2.5\n300\t4\n", ""), "\x00") + "\x00",
	} {
		if got, err := matrixOf(t, text); got != want || err != nil {
			t.Errorf("%s: got %s and %v, want %s", name, got, err, want)
		}
	}
	for _, text := range []string{"1 2\n", "1\n2\n"} {
		if got, err := matrixOf(t, text); got != "[1.0,2.0]" || err != nil {
			t.Errorf("%q gives %s and %v, want one axis", text, got, err)
		}
	}
}

func TestATextMatrixTakesNaNWithASignAsLoadtxtDoes(t *testing.T) {
	if got, err := matrixOf(t, "nan -nan +NaN"); strings.Count(got, "NaN") != 3 || err != nil {
		t.Errorf("got %s and %v, want NaN three times", got, err)
	}
}

func TestABadTextMatrixNamesTheLine(t *testing.T) {
	for _, c := range []struct {
		text, message string
		kind          error
	}{
		{"1 2\r\n\r\n3", "line 3 has 1 numbers", fault.ErrDamaged},
		{"x,y\n1,2\n", `line 1, column 1: "x"`, fault.ErrUnsupported},
		{"1,5;2,5\n", "decimal point", fault.ErrUnsupported},
		{"1,5\t2,5\n", "decimal point", fault.ErrUnsupported},
		{"1,2,3\n4,,6\n", "line 2, column 2", fault.ErrUnsupported},
		{"1,2\n#DIV/0!,4\n", "line 2: #DIV/0!", fault.ErrUnsupported},
		{"# nothing\n", "no numbers", fault.ErrUnsupported},
		{strings.Repeat(" ", maxTextLine+1), "limit", fault.ErrUnsupported},
	} {
		if _, err := matrixOf(t, c.text); !errors.Is(err, c.kind) || !strings.Contains(err.Error(), c.message) {
			t.Errorf("%.20q gives %v, want %q", c.text, err, c.message)
		}
	}
}

func FuzzTextMatrix(f *testing.F) {
	f.Add("# a\n1,2\r\n3,4e1\n")
	f.Fuzz(func(t *testing.T, text string) { _, _ = matrixOf(t, text) })
}
