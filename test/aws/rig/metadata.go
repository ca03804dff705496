package rig

import (
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/prusik-k8s/prusik/internal/provider/aws/awstest"
)

func mintKey() aws.Credentials {
	// Real secrets and tokens have these characters, which must survive a shell and a query.
	return aws.Credentials{AccessKeyID: "ASIA" + rand.Text()[:16], SecretAccessKey: rand.Text() + "/+", SessionToken: rand.Text() + "/+=="}
}

// metadata is an instance's metadata service, in version 2 alone.
func (r *Rig) metadata(i *instance) http.Handler {
	const lifetime = "X-Aws-Ec2-Metadata-Token-Ttl-Seconds"
	token := rand.Text()
	mux := http.NewServeMux()
	mux.HandleFunc("PUT /latest/api/token", func(w http.ResponseWriter, request *http.Request) {
		if request.Header.Get(lifetime) == "" {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		w.Header().Set(lifetime, request.Header.Get(lifetime))
		_, _ = io.WriteString(w, token)
	})
	mux.HandleFunc("GET /latest/{path...}", func(w http.ResponseWriter, request *http.Request) {
		answer, known := r.facts(i)[request.PathValue("path")]
		switch {
		case request.Header.Get("X-Aws-Ec2-Metadata-Token") != token:
			w.WriteHeader(http.StatusUnauthorized)
		case !known:
			w.WriteHeader(http.StatusNotFound)
		default:
			_, _ = io.WriteString(w, answer)
		}
	})
	return mux
}

func (r *Rig) facts(i *instance) map[string]string {
	facts := map[string]string{
		"meta-data/instance-id":                 i.ID,
		"meta-data/instance-type":               i.Type,
		"meta-data/local-ipv4":                  i.Address.String(),
		"meta-data/placement/availability-zone": i.Zone,
		"meta-data/placement/region":            r.region,
		"dynamic/instance-identity/document": document(map[string]string{
			"accountId": awstest.ID, "region": r.region, "availabilityZone": i.Zone,
			"instanceId": i.ID, "instanceType": i.Type, "imageId": i.Image, "privateIp": i.Address.String(),
		}),
	}
	if i.Role != "" {
		facts["meta-data/iam/security-credentials/"] = i.Role
		facts["meta-data/iam/security-credentials/"+i.Role] = document(map[string]string{
			"Code": "Success", "Type": "AWS-HMAC", "Expiration": time.Now().Add(6 * time.Hour).UTC().Format(time.RFC3339),
			"AccessKeyId": i.key.AccessKeyID, "SecretAccessKey": i.key.SecretAccessKey, "Token": i.key.SessionToken,
		})
	}
	return facts
}

func document(fields map[string]string) string {
	text, _ := json.MarshalIndent(fields, "", "  ") // strings always encode
	return string(text)
}
