package manifest

import (
	"fmt"
	"strings"
)

// JSONSchema describes one object of a manifest, for editors. It is of draft 7, which most of them read.
// It takes what [Decode] takes, except that fields need their proper letter case and v1alpha3's specs go unchecked.
func JSONSchema() map[string]any {
	kinds := []string{KindCluster, KindInstanceGroup, KindSSHCredential}
	var byKind []block
	for _, kind := range kinds {
		byKind = append(byKind, block{
			"if": block{"required": []string{"kind"}, "properties": block{
				"kind": block{"const": kind}, "apiVersion": block{"not": block{"const": v1alpha3}},
			}},
			"then": schema()[kind].jsonSchema(),
		})
	}
	definitions := block{}
	for name, t := range schema() {
		definitions[name] = t.jsonDefinition()
	}
	return block{
		"$schema":  "http://json-schema.org/draft-07/schema#",
		"title":    "prusik manifest",
		"type":     "object",
		"required": []string{"apiVersion", "kind"},
		"properties": block{
			"apiVersion": block{"enum": []string{apiVersion, "kops/v1alpha2", v1alpha3}},
			"kind":       block{"enum": kinds},
		},
		"allOf":       byKind,
		"definitions": definitions,
	}
}

func (t *valueType) jsonDefinition() block {
	properties := block{}
	definition := block{"type": []string{"object", "null"}, "additionalProperties": false, "properties": properties}
	var required []string
	for _, f := range t.fields {
		property := f.typ.jsonSchema()
		if f.typ.shape == blockShape { // draft 7 ignores what stands beside a $ref
			property = block{"allOf": []block{property}}
		}
		property["description"] = f.description()
		properties[f.name] = withoutEmpty(property)
		if f.required {
			required = append(required, f.name)
		}
	}
	if required != nil {
		definition["required"] = required
	}
	if t.choice {
		definition["minProperties"], definition["maxProperties"] = 1, 1
	}
	return definition
}

// jsonSchema allows null throughout, since a null field counts as left out.
func (t *valueType) jsonSchema() block {
	switch t.shape {
	case anyShape:
		return block{}
	case blockShape:
		return block{"$ref": "#/definitions/" + t.name}
	case listShape:
		return block{"type": []string{"array", "null"}, "items": t.elem.jsonSchema()}
	case mapShape:
		return block{"type": []string{"object", "null"}, "additionalProperties": t.elem.jsonSchema()}
	}
	switch t.name {
	case "bool":
		return block{"type": []string{"boolean", "string", "null"}, "pattern": anyCase("true", "false", "yes", "no", "y", "n", "on", "off")}
	case "int":
		return block{"type": []string{"integer", "string", "null"}, "pattern": `^([-+]?[0-9]+)?$`}
	case "count":
		return block{"type": []string{"integer", "string", "null"}, "pattern": `^\+?[0-9]*$`, "minimum": 0}
	case "duration":
		return block{"type": []string{"string", "integer", "null"}, "pattern": `^[-+]?(0|([0-9.]+(ns|us|µs|ms|s|m|h))*)$`, "minimum": 0, "maximum": 0}
	case "cidr":
		return block{"type": []string{"string", "null"}, "pattern": `^([0-9a-fA-F.:]+/[0-9]+)?$`}
	case "enum":
		return oneOfWords(t.words)
	case "role":
		return oneOfWords([]string{"Master", "ControlPlane", "control-plane", "Node", "Bastion", "APIServer"})
	}
	return block{"type": []string{"string", "number", "boolean", "null"}}
}

// oneOfWords offers the proper spellings for completion, and takes the others.
func oneOfWords(words []string) block {
	return block{"anyOf": []block{{"enum": words}, {"type": []string{"string", "null"}, "pattern": anyCase(words...)}}}
}

// anyCase returns a pattern for one of words, or nothing. JSON Schema's patterns have no flag for letter case.
func anyCase(words ...string) string {
	var pattern strings.Builder
	for _, r := range strings.Join(words, "|") {
		if lower, upper := strings.ToLower(string(r)), strings.ToUpper(string(r)); lower != upper {
			pattern.WriteString("[" + lower + upper + "]")
		} else {
			pattern.WriteRune(r)
		}
	}
	return "^(" + pattern.String() + ")?$"
}

// description is what an editor shows for the field.
func (f *field) description() string {
	var sentences []string
	if flag := f.commandLineFlag(); flag != "" {
		sentences = append(sentences, "The flag "+flag+".")
	}
	for _, provider := range sortedKeys(f.verdicts) {
		sentences = append(sentences, fmt.Sprintf("On %s: %s.", provider, f.verdicts[provider].summary()))
	}
	return strings.Join(sentences, " ")
}

// commandLineFlag returns the field's flag with its dashes, or "" if it has none.
func (f *field) commandLineFlag() string {
	if f.flag == "" || strings.HasPrefix(f.flag, NoFlag) {
		return ""
	}
	return "--" + f.flag
}

// summary words a verdict, as in "refused unless false: add-ons are not supported yet".
func (v verdict) summary() string {
	outcome := "no effect"
	if v.refuse {
		outcome = "refused"
	}
	if len(v.unless) > 0 {
		outcome += " unless " + strings.Join(v.unless, " or ")
	}
	return outcome + ": " + v.reason
}
