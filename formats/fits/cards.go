package fits

import (
	"context"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// A header is cards of 80 characters up to one that says END, padded to whole blocks:
//
//	KEYWORD = value / comment
//	HIERARCH a longer keyword = value / comment
//	CONTINUE  'more of a string that ended in &'
//	HISTORY any text, as after every keyword that has no "= "
const (
	cardSize, blockSize = 80, 2880
	maxHeader           = 16 << 20
)

// readCards returns the cards of the header at off, and where its last block ends.
func readCards(ctx context.Context, src source.Source, off int64) (cards []string, end int64, err error) {
	block := make([]byte, blockSize)
	for end = off; end-off < maxHeader; {
		if err := source.ReadFull(ctx, src, block, end); err != nil {
			return nil, 0, err
		}
		end += blockSize
		for rest := string(block); rest != ""; rest = rest[cardSize:] {
			if strings.TrimRight(rest[:8], " \x00") == "END" {
				return cards, end, nil
			}
			cards = append(cards, rest[:cardSize])
		}
	}
	return nil, 0, source.Damagedf(src, off, "a header has no END card within the limit of %d bytes", maxHeader)
}

// parseCards gives each keyword its first value, and commentary as a list of lines.
func parseCards(cards []string) value.Object {
	attrs, places := value.Object{}, map[string]int{}
	commentary := map[string]value.List{}
	for len(cards) > 0 {
		keyword, field, hasValue := splitCard(cards[0])
		cards = cards[1:]
		if keyword == "" && field == "" {
			continue
		}
		var v value.Value
		if text, quoted := unquote(field); hasValue && quoted {
			v, cards = continued(text, cards)
		} else if hasValue {
			v = parseValue(field)
		}
		place, seen := places[keyword]
		if !seen {
			place, attrs = len(attrs), attrs.With(keyword, v)
			places[keyword] = place
		}
		if lines := commentary[keyword]; !hasValue && (!seen || lines != nil) {
			commentary[keyword] = append(lines, value.Text(field))
			attrs[place].Value = commentary[keyword]
		}
	}
	return attrs
}

func splitCard(card string) (keyword, field string, hasValue bool) {
	keyword, field = strings.ToUpper(strings.TrimSpace(card[:8])), strings.TrimRight(card[8:], " ")
	before, after, hasSign := strings.Cut(field, "=")
	switch {
	case keyword == "" || keyword == "COMMENT" || keyword == "HISTORY" || !hasSign:
		return keyword, field, false
	case keyword == "HIERARCH":
		return strings.TrimSpace(before), after, true
	case before == "":
		return keyword, after, true
	}
	return keyword, field, false
}

var stringField = regexp.MustCompile(`^ *'((?:[^']|'')*)' *(?:/|$)`)

// unquote reads a string, in which two quotes stand for one and final spaces do not count.
func unquote(field string) (text string, ok bool) {
	if !strings.Contains(field, "'") {
		return "", false
	}
	match := stringField.FindStringSubmatch(field)
	if match == nil {
		return "", false
	}
	return strings.TrimRight(strings.ReplaceAll(match[1], "''", "'"), " "), true
}

// continued joins a string with the CONTINUE cards that follow it, and returns the other cards.
func continued(text string, cards []string) (value.Text, []string) {
	var whole strings.Builder
	for len(cards) > 0 && strings.HasPrefix(cards[0], "CONTINUE") {
		next, ok := unquote(cards[0][8:])
		if !ok {
			break
		}
		whole.WriteString(strings.TrimSuffix(text, "&"))
		text, cards = next, cards[1:]
	}
	return value.Text(strings.TrimRight(whole.String()+text, " ")), cards
}

// parseValue reads a field that is no string. One that breaks the standard stays text.
func parseValue(field string) value.Value {
	text, _, _ := strings.Cut(field, "/")
	switch text = strings.TrimSpace(text); text {
	case "":
		return nil
	case "T", "F":
		return value.Bool(text == "T")
	}
	if number := parseNumber(text); number != nil {
		return number
	}
	if first, second, ok := strings.Cut(strings.Trim(text, "()"), ","); ok && text[0] == '(' {
		if re, im := parseNumber(strings.TrimSpace(first)), parseNumber(strings.TrimSpace(second)); re != nil && im != nil {
			return value.List{re, im}
		}
	}
	return value.Text(strings.TrimSpace(field))
}

// parseNumber returns nil for text that is no number.
func parseNumber(text string) value.Value {
	if n, ok := new(big.Int).SetString(text, 10); ok {
		switch {
		case n.IsInt64():
			return value.Int(n.Int64())
		case n.IsUint64(): // BZERO of unsigned 64-bit pixels
			return value.Uint(n.Uint64())
		}
		return value.Raw(n.String())
	}
	text = strings.ReplaceAll(strings.ToUpper(text), "D", "E")
	if x, err := strconv.ParseFloat(text, 64); err == nil && strings.Trim(text, "+-.0123456789E") == "" {
		return value.Float(x)
	}
	return nil
}
