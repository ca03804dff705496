package doctor

import (
	"time"

	"github.com/prusik-k8s/prusik/internal/finding"
)

// access says where each of the operator's ways to the API breaks.
func (o Observation) access() finding.List {
	var found finding.List
	for _, path := range o.Paths {
		if path.Err == nil {
			continue
		}
		f := o.judge(path).Seen(path.Err.Error())
		if len(found) == 0 || found[0].Code != f.Code || found[0].Subject != f.Subject {
			found = append(found, f)
		}
	}
	return found
}

func (o Observation) judge(p Path) finding.Finding {
	switch {
	case p.Stranger != "" && !p.AsksForCertificate:
		return finding.TLSEndsEarly.Of(p.URL, "TLS ends at a load balancer or proxy, so the client certificate of %s never reaches the API server", p.Credential).
			Seen("The server's certificate is issued by " + p.Stranger + ", not by the cluster, and it asks for no client certificate.")
	case p.Stranger != "":
		return finding.APIUntrusted.Of(p.URL, "this is not the cluster's API server").Seen("Its certificate is issued by " + p.Stranger + ".")
	case finding.OfConnection(p.Err) == finding.APIUntrusted:
		return finding.APIUntrusted.Of(p.URL, "%s does not trust the API server", p.Credential)
	case p.Rejected && !p.Expires.IsZero() && p.Expires.Before(o.Now):
		return finding.CredentialRejected.Of(p.Credential, "its certificate ended at %s", p.Expires.UTC().Format(time.RFC3339))
	case p.Rejected:
		return finding.CredentialRejected.Of(p.Credential, "the API server at %s refuses it", p.URL)
	}
	return finding.EndpointUnreachable.Of(p.URL, "the API cannot be used from this machine")
}
