package manifest

import (
	"errors"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// scalar checks a node against a scalar type and returns the value for the document.
// It goes by the text as typed, not by YAML's guess at its type, so 0.10 in a string field stays "0.10".
func (t *valueType) scalar(n *yaml.Node) (any, error) {
	text := n.Value
	if !utf8.ValidString(text) {
		return nil, errors.New("is not UTF-8 text")
	}
	if t.name != "string" && isPlaceholder(text) {
		return nil, fmt.Errorf("%q looks like a placeholder; fill in the real value", text)
	}
	switch t.name {
	case "string", "ref": // a ref names something elsewhere, so it can be no placeholder
		return text, nil
	case "bool":
		return parseBool(text)
	case "int": // programs that hold all numbers as floats write 3.0
		return parseInt(strings.TrimSuffix(text, ".0"))
	case "count":
		return parseCount(strings.TrimSuffix(text, ".0"))
	case "quantity":
		return intOrText(n), nil
	case "amount":
		_, err := parseAmount(text)
		return intOrText(n), err
	case "enum":
		return parseWord(text, t.words)
	case "role":
		role, err := ParseRole(text)
		return role.written(), err
	case "taint":
		_, err := parseTaint(text)
		return text, err
	case "time":
		return parseTime(text)
	case "duration":
		return text, checkDuration(text)
	case "name":
		return text, checkName(text)
	case "version":
		return text, checkVersion(text)
	case "cidr":
		return text, checkCIDR(text)
	case "source":
		return text, checkSource(text)
	}
	panic("schema.txt names an unknown scalar: " + t.name)
}

// parseBool also takes the words of YAML 1.1, which is what kops reads.
func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "y", "on":
		return true, nil
	case "false", "no", "n", "off":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither true nor false", text)
}

func parseInt(text string) (int64, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%q is not a whole number", text)
	}
	if n != 0 && strings.TrimLeft(text, "+-")[0] == '0' {
		return 0, fmt.Errorf("%s could be octal or decimal; drop the leading zero", text)
	}
	return n, nil
}

func parseCount(text string) (int64, error) {
	n, err := parseInt(text)
	if n < 0 || n > math.MaxInt32 {
		return 0, fmt.Errorf("%d is not between 0 and %d", n, math.MaxInt32)
	}
	return n, err
}

func intOrText(n *yaml.Node) any {
	if i, err := parseInt(n.Value); err == nil && n.ShortTag() == "!!int" {
		return i
	}
	return n.Value
}

// parseWord returns the proper spelling of one of words, given in any letter case.
func parseWord(text string, words []string) (string, error) {
	i := slices.IndexFunc(words, func(word string) bool { return strings.EqualFold(word, text) })
	if i < 0 {
		return "", notOneOf(text, words)
	}
	return words[i], nil
}

func notOneOf(text string, words []string) error {
	return fmt.Errorf("%q is not one of %s%s", text, strings.Join(words, ", "), didYouMean(nearest(text, words)))
}

// parseTime takes YAML's own timestamps too, since that is how other YAML tools write the field back.
func parseTime(text string) (string, error) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02 15:04:05Z07:00", time.DateTime} {
		if t, err := time.Parse(layout, text); err == nil {
			return t.Format(time.RFC3339Nano), nil
		}
	}
	return "", fmt.Errorf("%q is not a time such as 2024-05-14T08:11:14Z", text)
}

func checkDuration(text string) error {
	if _, err := time.ParseDuration(text); err != nil {
		return fmt.Errorf("%q is not a duration such as 90s or 1h30m", text)
	}
	return nil
}

func checkCIDR(text string) error {
	prefix, err := netip.ParsePrefix(text)
	if err != nil {
		return fmt.Errorf("%q is not an address range such as 172.20.0.0/16", text)
	}
	if prefix != prefix.Masked() {
		return fmt.Errorf("%s does not start at its first address%s", text, didYouMean(prefix.Masked().String()))
	}
	return nil
}

// checkSource checks an entry of an access list.
func checkSource(text string) error {
	if _, err := netip.ParsePrefix(text); err != nil && !strings.HasPrefix(text, "pl-") {
		return fmt.Errorf("%q is neither an address range such as 192.0.2.1/32 nor the ID of a prefix list", text)
	}
	return nil
}
