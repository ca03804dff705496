package manifest

import (
	"encoding/base64"
	"fmt"
	"regexp"
)

// Redacted stands where a secret was.
const Redacted = "REDACTED"

// mayBeSecret matches the fields that hold files, scripts, variables and passwords. A webhook's URL is its password.
var mayBeSecret = regexp.MustCompile(`^(content|manifest|command|environment|value|annotations|configOverride|configAdditions|secret|webhookURL|.*[pP]assword)$`)

// Redact prints the Set without the values that may be secret, and returns those so that other texts can be rid of them.
func (s *Set) Redact() (text []byte, secrets []string) {
	var redact func(value any, secret bool) any
	redact = func(value any, secret bool) any {
		switch value := value.(type) {
		case block:
			for key, v := range value {
				value[key] = redact(v, secret || mayBeSecret.MatchString(key))
			}
		case []any:
			for n, v := range value {
				value[n] = redact(v, secret)
			}
		default:
			if secret {
				secrets = append(secrets, fmt.Sprint(value))
				if decoded, err := base64.StdEncoding.DecodeString(fmt.Sprint(value)); err == nil {
					secrets = append(secrets, string(decoded))
				}
				return Redacted
			}
		}
		return value
	}
	var objects []Object
	for _, object := range s.All() {
		d := object.written().clone()
		redact(d.root, false)
		objects = append(objects, d)
	}
	return YAML(objects...), secrets
}
