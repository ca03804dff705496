package rig

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
)

const (
	algorithm = "AWS4-HMAC-SHA256"
	// maxSkew is how far from now AWS lets a signature's time be.
	maxSkew = 15 * time.Minute
)

// signature is what a request claims under Signature Version 4, in its headers or in its query.
type signature struct {
	// credential is the key's id and then the scope: date, region, service and terminator.
	credential, headers, value, time, token string
}

var authorization = regexp.MustCompile(`^` + algorithm + ` Credential=([^,]+), ?SignedHeaders=([^,]+), ?Signature=(\w+)$`)

func signatureOf(r *http.Request) signature {
	if m := authorization.FindStringSubmatch(r.Header.Get("Authorization")); m != nil {
		return signature{m[1], m[2], m[3], r.Header.Get("X-Amz-Date"), r.Header.Get("X-Amz-Security-Token")}
	}
	get := r.URL.Query().Get
	return signature{get("X-Amz-Credential"), get("X-Amz-SignedHeaders"), get("X-Amz-Signature"), get("X-Amz-Date"), get("X-Amz-Security-Token")}
}

func (s signature) keyID() string { return s.part(0) }

func (s signature) service() string { return s.part(3) }

func (s signature) part(n int) string {
	if parts := strings.Split(s.credential, "/"); n < len(parts) {
		return parts[n]
	}
	return ""
}

// verify computes the signature afresh. It shares no code with the SDK's signer, nor with the user data's.
func (s signature) verify(r *http.Request, body []byte, key aws.Credentials) error {
	if signed, err := time.Parse("20060102T150405Z", s.time); err != nil || time.Since(signed).Abs() > maxSkew {
		return fmt.Errorf("the signature's time, %q, is not now", s.time)
	}
	if s.token != key.SessionToken {
		return errors.New("the security token is not the key's")
	}
	_, scope, _ := strings.Cut(s.credential, "/")
	canonical := s.canonical(r, body)
	mac := []byte("AWS4" + key.SecretAccessKey)
	for _, text := range append(strings.Split(scope, "/"), strings.Join([]string{algorithm, s.time, scope, digest([]byte(canonical))}, "\n")) {
		next := hmac.New(sha256.New, mac)
		next.Write([]byte(text))
		mac = next.Sum(nil)
	}
	if hex.EncodeToString(mac) != s.value {
		return fmt.Errorf("the signature is not that of %q", canonical)
	}
	return nil
}

func (s signature) canonical(r *http.Request, body []byte) string {
	query := r.URL.Query()
	query.Del("X-Amz-Signature")
	lines := []string{r.Method, r.URL.EscapedPath(), strings.ReplaceAll(query.Encode(), "+", "%20")}
	for name := range strings.SplitSeq(s.headers, ";") {
		value := strings.Join(r.Header.Values(name), ",")
		if name == "host" {
			value = r.Host
		}
		lines = append(lines, name+":"+strings.Join(strings.Fields(value), " "))
	}
	payload := digest(body)
	if s.service() == "s3" {
		payload = r.Header.Get("X-Amz-Content-Sha256")
	}
	return strings.Join(append(lines, "", s.headers, payload), "\n")
}

func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }
