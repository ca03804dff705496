package manifest

import (
	"encoding/json"
	"math/rand/v2"
	"testing"

	kopsyaml "sigs.k8s.io/yaml"
)

// TestRoundTrip prints random objects drawn from the whole schema. They must read back the same, both here and with
// the YAML 1.1 reader that kops uses.
func TestRoundTrip(t *testing.T) {
	for seed := range uint64(300) {
		r := randomValues{rand.New(rand.NewPCG(seed, 0))}
		kind := r.pick(KindCluster, KindInstanceGroup, KindSSHCredential)
		root := r.value(schema()[kind]).(block)
		root["apiVersion"], root["kind"] = apiVersion, kind
		document{root: root}.put("sample", "metadata", "name")
		object, errs := fromBlock(root)
		if len(errs) > 0 {
			t.Fatalf("seed %d: %v", seed, errs)
		}

		printed := YAML(object, object)
		equal(t, must(Decode("printed", printed)).All()[0].written().root, root)
		asJSON := must(json.Marshal(object))
		equal(t, must(Decode("JSON", asJSON)).All()[0].written().root, root)
		equal(t, string(must(kopsyaml.YAMLToJSON(printed))), string(asJSON))
		if t.Failed() {
			t.Fatalf("seed %d printed:\n%s", seed, printed)
		}
	}
}

type randomValues struct{ *rand.Rand }

func (r randomValues) pick(words ...string) string { return words[r.IntN(len(words))] }

func (r randomValues) value(t *valueType) any {
	switch t.shape {
	case blockShape:
		out, chosen := block{}, r.IntN(len(t.fields)+1)%max(1, len(t.fields))
		for i, f := range t.fields {
			if t.choice && i == chosen || !t.choice && (f.required || r.IntN(4) == 0) {
				out[f.name] = r.value(f.typ)
			}
		}
		return out
	case listShape:
		return []any{r.value(t.elem), r.value(t.elem)}[r.IntN(2):]
	case mapShape:
		return block{r.text(): r.value(t.elem), r.text(): r.value(t.elem)}
	case anyShape:
		return block{"text": r.text(), "more": []any{true, int64(3), 1.5}}
	}
	return r.scalar(t)
}

func (r randomValues) scalar(t *valueType) any {
	switch t.name {
	case "bool":
		return r.IntN(2) == 0
	case "int", "count":
		return r.Int64N(1000)
	case "quantity", "amount":
		return []any{r.Int64N(9), "5", "25%"}[r.IntN(3)]
	case "enum":
		return r.pick(t.words...)
	case "string":
		return r.text()
	}
	return r.pick(map[string][]string{
		"ref": {"vpc-1", "007"}, "name": {"a.b", "no", "1e3"}, "role": {"Master", "Node"}, "taint": {"a=b:NoExecute"},
		"time": {"2024-05-14T08:11:14Z"}, "duration": {"0", "1m0s"}, "version": {"1.30", "v1.34.3"},
		"cidr": {"10.0.0.0/8", "::/0"}, "source": {"::/0", "pl-1"},
	}[t.name]...)
}

// text joins pieces that YAML gives a meaning to.
func (r randomValues) text() (text string) {
	for range 1 + r.IntN(3) {
		text += r.pick("word", "yes", "Off", "null", "~", "0.10", "0440", "0x1F", "1_0", "1e3", "12:30", "2020-01-02", ".inf",
			"<<", "=", "---", "\n", "\n", "\r", "\t", " ", ": ", " #", "- ", "*", "&", "!", "|", "'", `"`, `\`, "{", "é", "\u2028")
	}
	return text
}
