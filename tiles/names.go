package tiles

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/arrayfs/arrayfs/internal/fault"
)

// FindAxes reads a list such as "0,-1" or "z,x", and returns the numbers of those axes.
func (a *Array) FindAxes(text string) ([]int, error) {
	axes, n := a.Axes(), len(a.shape)
	var found []int
	for word := range strings.SplitSeq(text, ",") {
		word = strings.TrimSpace(word)
		named := func(x Axis) bool { return word != "" && x.Name == word }
		i, err := strconv.Atoi(word)
		if err != nil {
			if i = slices.IndexFunc(axes, named); i >= 0 && slices.ContainsFunc(axes[i+1:], named) {
				return nil, fault.Usagef("several axes are named %.40q; give a number of %s", word, a.describeAxes())
			}
		} else if i < 0 {
			i += n
		}
		if i < 0 || i >= n {
			return nil, fault.Usagef("%.40q is not one of %s", word, a.describeAxes())
		}
		if slices.Contains(found, i) {
			return nil, fault.Usagef("axis %d is given twice", i)
		}
		found = append(found, i)
	}
	return found, nil
}

func (a *Array) describeAxes() string {
	var words []string
	for i, x := range a.Axes() {
		if words = append(words, strconv.Itoa(i)); x.Name != "" {
			words[i] += " " + strconv.Quote(x.Name)
		}
	}
	return "the array's axes (" + cmp.Or(strings.Join(words, ", "), "it has none") + ")"
}

var quantity = regexp.MustCompile(`^([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*([^\d.=].*)?$`)

// NameAxes returns a with the names and sizes of a list such as
// "t,z=2um,y=0.1um,x=0.1um". What the list leaves out of an axis stays as it is.
func (a *Array) NameAxes(text string) (*Array, error) {
	words, axes := strings.Split(text, ","), a.Axes()
	if len(words) != len(axes) {
		return nil, fault.Usagef("an array of shape %v needs %d names, not %d", a.shape, len(axes), len(words))
	}
	view := *a
	for i, word := range words {
		name, size, sized := strings.Cut(word, "=")
		name = strings.TrimSpace(name)
		if _, err := strconv.Atoi(name); err == nil {
			return nil, fault.Usagef("the name %.40s is a number; write a size as x=%.40sum", name, name)
		}
		if name != "" && slices.ContainsFunc(axes[:i], func(x Axis) bool { return x.Name == name }) {
			return nil, fault.Usagef("two axes are named %.40q", name)
		}
		if axes[i].Name = cmp.Or(name, axes[i].Name); !sized {
			continue
		}
		var scale float64
		parts := quantity.FindStringSubmatch(strings.TrimSpace(size))
		if parts != nil {
			scale, _ = strconv.ParseFloat(parts[1], 64)
			axes[i] = Axis{Name: axes[i].Name, Unit: parts[2], Scale: scale}.converted()
		}
		if parts == nil || axes[i].Scale == 0 {
			return nil, fault.Usagef("%.40q is not a size such as 0.1um, 20ms or 0.05nm^-1", size)
		}
		view.pixelSizeAttr = true
	}
	view.attrs = view.WithAttrs(a.attrs).attrs
	view.setAxes(axes)
	return &view, nil
}
