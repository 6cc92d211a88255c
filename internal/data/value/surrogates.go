package value

import (
	"fmt"
	"unicode/utf16"
	"unicode/utf8"
)

// A looseText is a string with a surrogate that has no partner, as Python's and
// JavaScript's may have. It is held as WTF-8, which spells a surrogate as UTF-8
// would any other code point, and written as an escape such as \ud83d.
type looseText string

func (t looseText) appendJSON(dst []byte) []byte { return appendLoose(dst, string(t)) }

// String returns the value of a string of code points in WTF-8. That is a Text,
// unless it has a lone surrogate.
func String(s string) Value {
	if !utf8.ValidString(s) && isWTF8(s) {
		return looseText(s)
	}
	return Text(s)
}

// AppendCodePoint appends c in WTF-8.
func AppendCodePoint(dst []byte, c rune) []byte {
	if utf16.IsSurrogate(c) {
		return append(dst, 0xed, 0x80|byte(c>>6)&0x3f, 0x80|byte(c)&0x3f)
	}
	return utf8.AppendRune(dst, c)
}

// cutSurrogate splits s around its first surrogate, which is 0 if it has none.
func cutSurrogate(s string) (before string, surrogate rune, after string) {
	for i := 0; i+2 < len(s); i++ {
		if s[i] == 0xed && s[i+1]&0xe0 == 0xa0 && s[i+2]&0xc0 == 0x80 {
			return s[:i], 0xd000 | rune(s[i+1]&0x3f)<<6 | rune(s[i+2]&0x3f), s[i+3:]
		}
	}
	return s, 0, ""
}

func isWTF8(s string) bool {
	for s != "" {
		var before string
		if before, _, s = cutSurrogate(s); !utf8.ValidString(before) {
			return false
		}
	}
	return true
}

func appendLoose(dst []byte, s string) []byte {
	dst = append(dst, '"')
	for s != "" {
		before, surrogate, after := cutSurrogate(s)
		quoted := appendString(nil, before)
		if dst, s = append(dst, quoted[1:len(quoted)-1]...), after; surrogate != 0 {
			dst = fmt.Appendf(dst, `\u%04x`, surrogate)
		}
	}
	return append(dst, '"')
}

// appendKey appends a key of an Object. One that is not text is spelled as Key does.
func appendKey(dst []byte, key string) []byte {
	switch {
	case utf8.ValidString(key):
		return appendString(dst, key)
	case isWTF8(key):
		return appendLoose(dst, key)
	}
	return appendString(dst, string(Text(key).appendJSON(nil)))
}
