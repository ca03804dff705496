package aws

import (
	"strings"
	"testing"
)

func TestOnlyAStoreThatInstancesCanReadIsTaken(t *testing.T) {
	for _, test := range []struct{ store, endpoint, refusal string }{
		{"s3://bucket/team", "", ""},
		{"file:///state", "", "use s3://BUCKET"},
		{"s3://bucket/team", "http://127.0.0.1:9000", "S3_ENDPOINT"},
	} {
		t.Setenv("S3_ENDPOINT", test.endpoint)
		_, _, err := (&Provider{Options: Options{Store: test.store}, name: "a.k8s.local"}).storeLocation()
		if (err == nil) != (test.refusal == "") || err != nil && !strings.Contains(err.Error(), test.refusal) {
			t.Errorf("%+v: got %v", test, err)
		}
	}
}
