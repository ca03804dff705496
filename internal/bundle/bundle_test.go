package bundle

import (
	"strings"
	"testing"
)

func TestSecretsAreStruckOut(t *testing.T) {
	for text, secret := range map[string]string{
		"the script said: user:pa\"ss<word>":                                         "ss<word>",
		`{"log": "user:pa\"ss\u003cword\u003e"}`:                                     "word",
		"-----BEGIN EC PRIVATE KEY-----\nMHcCAQEE\n-----END EC PRIVATE KEY-----\nok": "MHcCAQEE",
		"-----BEGIN PRIVATE KEY-----\nMHcCAQEE":                                      "MHcCAQEE",
		"token eyJhbGciOiJSUzI1NiJ9.eyJzdWIiOiJ4In0.c2ln refused":                    "eyJzdWIiOiJ4In0",
		"GET https://ci:hunter2@mirror.example.com/a":                                "hunter2",
		"Authorization: Bearer 0123456789abcdef":                                     "0123456789abcdef",
		"https://sts/?X-Amz-Signature=0123456789abcdef&b=c":                          "0123456789abcdef",
		"+ export AWS_SECRET_ACCESS_KEY=wJalr/K7":                                    "wJalr",
		`cannot parse {"auth": "Y2k6aHVudGVyMg=="}`:                                  "Y2k6",
		`msg="{\"secret\":\"MDEyMzQ1\"}"`:                                            "MDEy",
		`FLAG: --client-secret="s3cr3t"`:                                             "s3cr3t",
	} {
		b := New([]string{"true\n  user:pa\"ss<word>\n"})
		b.Add("log", text+" true", nil)
		if got := b.files["log"]; strings.Contains(got, secret) || !strings.Contains(got, "REDACTED") {
			t.Errorf("%q became %q", text, got)
		}
	}
	const harmless = `https://10.0.0.1:443/api?limit=1 is true for --service-account-key-file="/etc/prusik/service-account.key"`
	b := New([]string{"true"})
	if b.Add("log", harmless, nil); b.files["log"] != harmless {
		t.Errorf("got %q", b.files["log"])
	}
}
