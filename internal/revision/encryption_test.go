package revision

import "testing"

func TestEncryptionChangesOneStepARoll(t *testing.T) {
	const plain, a, b = "{identity: {}}", "{aescbc: {keys: [{name: a, secret: YQ==}]}}", "{aescbc: {keys: [{name: a, secret: Yg==}]}}"
	steps := []string{"", plain + "," + a, a + "," + plain, a + "," + b, b + "," + a, b}
	with := func(providers string) (node Node) {
		if providers != "" {
			node.Custom.Files = []File{{Path: encryptionFile, Content: []byte("resources: [{resources: [secrets], providers: [" + providers + "]}]")}}
		}
		return node
	}
	for n := 1; n < len(steps); n++ {
		if err := checkEncryption(with(steps[n-1]), with(steps[n])); err != nil {
			t.Errorf("step %d: %v", n, err)
		}
		if n > 1 && (checkEncryption(with(steps[n-2]), with(steps[n])) == nil || checkEncryption(with(steps[n]), with(steps[n-2])) == nil) {
			t.Errorf("step %d can be skipped", n-1)
		}
	}
}
