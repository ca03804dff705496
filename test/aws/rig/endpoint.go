package rig

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/prusik-k8s/prusik/internal/provider/aws/awstest"
)

// endpoint is AWS as an instance reaches it: every call must be signed with a key of a running instance,
// and allowed to that instance's role. The key need not be the caller's own, since a presigned call is passed on.
func (r *Rig) endpoint(from *instance) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		c, err := readCall(request)
		if err != nil {
			return
		}
		running := r.running()
		at := slices.IndexFunc(running, func(i *instance) bool { return i.key.AccessKeyID == c.keyID() })
		if at < 0 {
			c.refuse(w, "InvalidClientTokenId", "The security token included in the request is invalid.")
			return
		}
		if err := c.verify(request, c.body, running[at].key); err != nil {
			r.logOnce("%s has sent a bad signature: %v", from.ID, err)
			c.refuse(w, "SignatureDoesNotMatch", err.Error())
			return
		}
		r.serveAs(running[at], w, c)
	})
}

func (r *Rig) serveAs(i *instance, w http.ResponseWriter, c call) {
	if c.action() == "sts:GetCallerIdentity" { // it needs no permission
		i.identify(w)
		return
	}
	policy, err := r.policyOf(c.Context(), i.Role)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	bucket, key := c.object()
	if c.service() == "s3" {
		w.Header().Set("X-Amz-Bucket-Region", r.region)
	}
	if denied := r.deny.Load(); !policy.allows(c) || denied != nil && (*denied)(i.ID, c.action()) {
		r.logOnce("role %s is refused %s %s", i.Role, c.action(), c.URL.Path)
		c.refuse(w, "AccessDenied", fmt.Sprintf("User: %s is not authorized to perform: %s", i.arn(), c.action()))
		return
	}
	if c.service() == "s3" && key != "" && !policy.grants("s3:ListBucket", bucket, nil) {
		w = hiding{w, c}
	}
	r.front.serve(w, c)
}

// hiding answers as S3 does to one who may not list the bucket: it does not say that a key is missing.
type hiding struct {
	http.ResponseWriter
	call call
}

func (h hiding) WriteHeader(status int) {
	if status == http.StatusNotFound && h.call.reads() {
		h.Header().Del("Content-Length")
		h.call.refuse(h.ResponseWriter, "AccessDenied", "Access Denied")
		return
	}
	h.ResponseWriter.WriteHeader(status)
}

func (i *instance) arn() string {
	return fmt.Sprintf("arn:aws:sts::%s:assumed-role/%s/%s", awstest.ID, i.Role, i.ID)
}

func (i *instance) identify(w http.ResponseWriter) {
	fmt.Fprintf(w, `<GetCallerIdentityResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/"><GetCallerIdentityResult>`+
		`<Arn>%s</Arn><UserId>AROARIG:%s</UserId><Account>%s</Account></GetCallerIdentityResult></GetCallerIdentityResponse>`,
		i.arn(), i.ID, awstest.ID)
}
