package rig

import (
	"bytes"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// call is a request to AWS that has been read.
type call struct {
	*http.Request
	signature
	body []byte
	// parameters are those of the query and of a form.
	parameters url.Values
}

func readCall(r *http.Request) (call, error) {
	body, err := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	c := call{Request: r, signature: signatureOf(r), body: body, parameters: r.URL.Query()}
	if err == nil && strings.HasPrefix(r.Header.Get("Content-Type"), "application/x-www-form-urlencoded") {
		c.parameters, err = url.ParseQuery(string(body) + "&" + r.URL.RawQuery)
	}
	return c, err
}

// object returns the bucket and the key of a call to S3.
func (c call) object() (bucket, key string) {
	bucket, key, _ = strings.Cut(strings.TrimPrefix(c.URL.Path, "/"), "/")
	return bucket, key
}

// action names the call as a policy does. Of S3 and Route 53, it knows what an instance has reason to call.
func (c call) action() string {
	name := c.parameters.Get("Action")
	switch _, key := c.object(); {
	case name != "":
	case c.service() == "s3" && key != "":
		name = map[string]string{"GET": "GetObject", "HEAD": "GetObject", "PUT": "PutObject", "DELETE": "DeleteObject"}[c.Method]
	case c.service() == "s3" && c.parameters.Has("encryption"):
		name = "GetEncryptionConfiguration"
	case c.service() == "s3" && c.reads():
		name = "ListBucket"
	case strings.Contains(c.URL.Path, "/rrset"):
		name = map[string]string{"GET": "ListResourceRecordSets", "POST": "ChangeResourceRecordSets"}[c.Method]
	default:
		name = c.Method + " " + c.URL.Path
	}
	return c.service() + ":" + name
}

// reads reports whether the call changes nothing.
func (c call) reads() bool {
	name := c.parameters.Get("Action")
	return c.Method == http.MethodGet || c.Method == http.MethodHead ||
		strings.HasPrefix(name, "Describe") || strings.HasPrefix(name, "Get") || strings.HasPrefix(name, "List")
}

// refuse answers with an error in the service's own format.
func (c call) refuse(w http.ResponseWriter, code, message string) {
	text := fmt.Sprintf("<Error><Code>%s</Code><Message>%s</Message></Error>", code, html.EscapeString(message))
	switch c.service() {
	case "s3":
	case "ec2":
		text = "<Response><Errors>" + text + "</Errors></Response>"
	default:
		text = "<ErrorResponse>" + text + "</ErrorResponse>"
	}
	w.WriteHeader(http.StatusForbidden)
	_, _ = io.WriteString(w, text)
}
