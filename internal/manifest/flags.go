package manifest

import (
	"fmt"
	"strings"
	"unicode"
)

// Flags maps a component's flag, without dashes, to its values. Only a flag that is repeated has several.
type Flags map[string][]string

// NoFlag starts the name of a setting in Flags that the component does not take on its command line.
const NoFlag = "@"

// Take removes the settings that are no flags, and returns them by their bare names.
func (flags Flags) Take() Flags {
	taken := Flags{}
	for name, values := range flags {
		if bare, is := strings.CutPrefix(name, NoFlag); is {
			taken[bare] = values
			delete(flags, name)
		}
	}
	return taken
}

// collect adds the flags that a component block sets.
func (flags Flags) collect(values block, t *valueType) {
	for _, f := range t.fields {
		value, ok := values[f.name]
		switch {
		case !ok:
		case f.typ.flags:
			flags.collect(value.(block), f.typ)
		case f.flag != "":
			flags.add(f, flagWords(value))
		}
	}
}

// add extends the flag, since two fields may feed one: enableAdmissionPlugins and appendAdmissionPlugins do.
func (flags Flags) add(f *field, words []string) {
	if len(words) == 0 {
		return
	}
	words = append(flags[f.flag], words...)
	if !f.repeated {
		words = []string{strings.Join(words, ",")}
	}
	flags[f.flag] = words
}

func flagWords(value any) []string {
	var words []string
	switch value := value.(type) {
	case []any:
		for _, v := range value {
			words = append(words, fmt.Sprint(v))
		}
	case block:
		for _, key := range sortedKeys(value) {
			words = append(words, fmt.Sprintf("%s=%v", key, value[key]))
		}
	default:
		words = append(words, fmt.Sprint(value))
	}
	return words
}

// kebab turns a field's name into a flag's. An acronym is one word: oidcCAFile becomes oidc-ca-file.
func kebab(name string) string {
	upper := func(i int) bool { return unicode.IsUpper(rune(name[i])) }
	var flag strings.Builder
	for i, r := range name {
		if i > 0 && upper(i) && (!upper(i-1) || i+1 < len(name) && unicode.IsLower(rune(name[i+1]))) {
			flag.WriteByte('-')
		}
		flag.WriteRune(unicode.ToLower(r))
	}
	return flag.String()
}
