package tiles

import "strings"

// A conversion leads from a unit to one of m, 1/m, s, eV and rad.
type conversion struct {
	base string
	// A value is multiplied by times and divided by over. 1e9 is exact as a
	// float and 1e-9 is not, so 4 nm comes out as the float nearest to 4e-9.
	times, over float64
}

// symbols are matched by case: ms is not Ms. "A" is not here, as it is also the ampere.
var symbols = map[string]conversion{
	"Å": {"m", 1, 1e10}, "\u212b": {"m", 1, 1e10}, "in": {"m", 254, 1e4}, "ft": {"m", 3048, 1e4},
	"min": {"s", 60, 1}, "h": {"s", 3600, 1}, "°": {"rad", 3.141592653589793, 180},
}

// words are matched in any case, and in the plural.
var words = map[string]conversion{
	"micron": {"m", 1, 1e6}, "angstrom": {"m", 1, 1e10}, "ångström": {"m", 1, 1e10},
	"inch": {"m", 254, 1e4}, "inche": {"m", 254, 1e4}, "foot": {"m", 3048, 1e4}, "feet": {"m", 3048, 1e4},
	"msec": {"s", 1, 1e3}, "usec": {"s", 1, 1e6}, "nsec": {"s", 1, 1e9}, "sec": {"s", 1, 1},
	"minute": {"s", 60, 1}, "hour": {"s", 3600, 1}, "hr": {"s", 3600, 1}, "day": {"s", 86400, 1},
	"deg": symbols["°"], "degree": symbols["°"],
}

func init() {
	for _, prefix := range []struct {
		symbols, word string
		times, over   float64
	}{
		{"", "", 1, 1}, {"G", "giga", 1e9, 1}, {"M", "mega", 1e6, 1}, {"k", "kilo", 1e3, 1},
		{"d", "deci", 1, 10}, {"c", "centi", 1, 100}, {"m", "milli", 1, 1e3}, {"u \u00b5 \u03bc", "micro", 1, 1e6},
		{"n", "nano", 1, 1e9}, {"p", "pico", 1, 1e12}, {"f", "femto", 1, 1e15}, {"a", "atto", 1, 1e18},
	} {
		for base, spellings := range map[string]string{"m": "meter metre", "s": "second", "eV": "electronvolt", "rad": "radian"} {
			for symbol := range strings.SplitSeq(prefix.symbols, " ") {
				symbols[symbol+base] = conversion{base, prefix.times, prefix.over}
			}
			for word := range strings.SplitSeq(spellings, " ") {
				words[prefix.word+word] = conversion{base, prefix.times, prefix.over}
			}
		}
	}
}

// Convert returns a value in m, 1/m, s, eV or rad, and which of them that is.
// A value in a unit that it does not know comes back as it is.
func Convert(v float64, unit string) (float64, string) {
	unit = strings.TrimSpace(unit)
	if c, ok := conversionOf(unit); ok {
		return v * c.times / c.over, c.base
	}
	length, inverse := strings.CutPrefix(unit, "1/")
	for _, power := range []string{"^-1", "-1", "⁻¹"} {
		if !inverse {
			length, inverse = strings.CutSuffix(unit, power)
		}
	}
	if c, ok := conversionOf(strings.TrimSpace(length)); ok && inverse && c.base == "m" {
		return v * c.over / c.times, "1/m"
	}
	return v, unit
}

func conversionOf(unit string) (conversion, bool) {
	if c, ok := symbols[unit]; ok {
		return c, true
	}
	c, ok := words[strings.TrimSuffix(strings.ToLower(unit), "s")]
	return c, ok
}
