package aws

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
)

// statement is one statement of an IAM policy. It is a map, because users' own have any of IAM's forms.
type statement map[string]any

// policy is a list of statements. An empty one stands for no policy.
type policy []statement

// allow returns a statement for actions of one service, given as "service:One Two".
func allow(actions string, resources ...string) statement {
	service, names, _ := strings.Cut(actions, ":")
	var list []string
	for name := range strings.FieldsSeq(names) {
		list = append(list, service+":"+name)
	}
	return statement{"Effect": "Allow", "Action": list, "Resource": resources}
}

// when adds a condition.
func (s statement) when(operator, key string, values ...string) statement {
	conditions, ok := s["Condition"].(map[string]map[string][]string)
	if !ok {
		conditions = map[string]map[string][]string{}
		s["Condition"] = conditions
	}
	if conditions[operator] == nil {
		conditions[operator] = map[string][]string{}
	}
	conditions[operator][key] = values
	return s
}

// meaning is the same for statements that differ only in their Sid, or in writing a single value as a list.
func (s statement) meaning() string {
	var plain any
	_ = json.Unmarshal(marshal(s.unnamed()), &plain) // It has just been marshalled.
	return string(marshal(unwrapped(plain)))
}

func unwrapped(value any) any {
	switch v := value.(type) {
	case []any:
		if len(v) == 1 {
			return v[0]
		}
	case map[string]any:
		for key := range v {
			v[key] = unwrapped(v[key])
		}
	}
	return value
}

func (s statement) unnamed() statement {
	bare := maps.Clone(s)
	delete(bare, "Sid")
	return bare
}

func marshal(plain any) []byte {
	text, _ := json.Marshal(plain) // Policies hold only what JSON can.
	return text
}

func (p policy) document() string {
	return string(marshal(map[string]any{"Version": "2012-10-17", "Statement": p}))
}

// parsePolicy reads a document as IAM returns it: percent-encoded, and with a lone statement perhaps not in a list.
func parsePolicy(encoded string) (policy, error) {
	text, err := url.PathUnescape(encoded)
	if err != nil {
		return nil, err
	}
	var document struct{ Statement json.RawMessage }
	if err := json.Unmarshal([]byte(text), &document); err != nil {
		return nil, err
	}
	list := document.Statement
	if bytes.HasPrefix(list, []byte("{")) {
		list = fmt.Appendf(nil, "[%s]", list)
	}
	var p policy
	err = json.Unmarshal(list, &p)
	return p, err
}

// actions takes Action in either of its forms. A statement with NotAction has none.
func (s statement) actions() []string {
	if s["Action"] == nil {
		return nil
	}
	return strings.Fields(strings.Trim(fmt.Sprint(s["Action"]), "[]"))
}

func (s statement) with(actions ...string) statement {
	other := maps.Clone(s)
	other["Action"] = actions
	return other
}

// split gives each action a statement of its own, so that policies compare alike however they are grouped.
func (p policy) split() (single policy) {
	for _, s := range p {
		if len(s.actions()) == 0 {
			single = append(single, s)
		}
		for _, action := range s.actions() {
			single = append(single, s.with(action))
		}
	}
	return single
}

// merged joins the statements that differ only in their actions, which saves much of inlineLimit.
func (p policy) merged() (fewer policy) {
	for _, s := range p {
		at := slices.IndexFunc(fewer, func(other statement) bool {
			return len(s.actions()) > 0 && len(other.actions()) > 0 && other.with().meaning() == s.with().meaning()
		})
		if at < 0 {
			fewer = append(fewer, s)
		} else {
			have := fewer[at].actions()
			fewer[at] = s.with(append(have, without(s.actions(), have)...)...)
		}
	}
	return fewer
}

// minus returns what another policy lacks, an action a statement.
func (p policy) minus(other policy) policy {
	known := map[string]bool{}
	for _, s := range other.split() {
		known[s.meaning()] = true
	}
	return slices.DeleteFunc(p.split(), func(s statement) bool { return known[s.meaning()] })
}

// keeping adds what an older policy allows besides. The older statements lose their Sids, which must be unique.
func (p policy) keeping(older policy) policy {
	var kept policy
	for _, s := range older.minus(p) {
		if s["Effect"] == "Allow" {
			kept = append(kept, s.unnamed())
		}
	}
	return slices.Concat(p, kept.merged())
}

// summary names the first few actions, for a preview.
func (p policy) summary() string {
	const shown = 3
	var actions []string
	for _, s := range p {
		actions = append(actions, s.actions()...)
	}
	if len(actions) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(actions[:shown], ","), len(actions)-shown)
	}
	return strings.Join(actions, ",")
}
