package manifest

import (
	"encoding/json"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
)

// ServiceAccountIssuerDiscovery publishes the keys that sign pods' tokens, so that AWS can trust those.
type ServiceAccountIssuerDiscovery struct {
	DiscoveryStore        string
	EnableAWSOIDCProvider bool
	AdditionalAudiences   []string
}

// ServiceAccountPermission gives a service account an IAM role.
type ServiceAccountPermission struct {
	// Namespace may have the wildcard *.
	Name, Namespace string
	AWS             struct {
		PolicyARNs []string
		// InlinePolicy is a JSON array of statements.
		InlinePolicy string
	}
}

// Location returns the bucket of the discovery store and the folder in it, or "" if it is no S3 URL.
func (d ServiceAccountIssuerDiscovery) Location() (bucket, folder string) {
	u, err := url.Parse(d.DiscoveryStore)
	if err != nil || u.Scheme != "s3" {
		return "", ""
	}
	return u.Host, strings.Trim(path.Clean("/"+u.Path), "/")
}

// URL returns where S3 serves the discovery store, if its bucket is in a region.
func (d ServiceAccountIssuerDiscovery) URL(region string) string {
	bucket, folder := d.Location()
	domain := "amazonaws.com"
	if strings.HasPrefix(region, "cn-") {
		domain += ".cn"
	}
	return "https://" + path.Join(fmt.Sprintf("%s.s3.%s.%s", bucket, region, domain), folder)
}

const issuerFlag = "service-account-issuer"

// Issuer returns the issuer of the tokens of a cluster that has a discovery store.
func (s ClusterSpec) Issuer() string { return s.KubeAPIServer[issuerFlag][0] }

// defaultIssuer names the discovery store in tokens, since that is where their verifiers look for the keys.
func (c *Cluster) defaultIssuer() {
	s := &c.Spec
	if s.CloudProvider != CloudAWS || s.ServiceAccountIssuerDiscovery.DiscoveryStore == "" || s.KubeAPIServer[issuerFlag] != nil {
		return
	}
	if s.KubeAPIServer == nil {
		s.KubeAPIServer = Flags{}
	}
	s.KubeAPIServer[issuerFlag] = []string{s.ServiceAccountIssuerDiscovery.URL(c.Region())}
}

var accountName = regexp.MustCompile(`^[a-z0-9*][a-z0-9.*-]*$`)

func (e *Errors) checkServiceAccounts(c *Cluster) {
	const store = "spec.serviceAccountIssuerDiscovery.discoveryStore"
	discovery := c.Spec.ServiceAccountIssuerDiscovery
	switch bucket, _ := discovery.Location(); {
	case bucket == "" && (discovery.DiscoveryStore != "" || discovery.EnableAWSOIDCProvider):
		e.add(c.document, store, "must be an s3://BUCKET/PATH that anyone may read")
	case strings.Contains(bucket, ".") && c.Spec.Issuer() == discovery.URL(c.Region()):
		e.add(c.document, store, "S3's certificate does not cover a bucket whose name has a dot")
	}
	all := c.Spec.IAM.ServiceAccountExternalPermissions
	for i, p := range all {
		field := item("spec.iam.serviceAccountExternalPermissions", i)
		var statements []map[string]any
		switch {
		case c.flawed(field+".name", field+".namespace"):
		case !discovery.EnableAWSOIDCProvider:
			e.add(c.document, field, "needs serviceAccountIssuerDiscovery.enableAWSOIDCProvider")
		case !accountName.MatchString(p.Namespace) || !accountName.MatchString(p.Name) || strings.Contains(p.Name, "*"):
			e.add(c.document, field, "%s/%s names no service account; only the namespace may have a *", p.Namespace, p.Name)
		case slices.ContainsFunc(all[:i], func(o ServiceAccountPermission) bool { return o.Name == p.Name && o.Namespace == p.Namespace }):
			e.add(c.document, field, "%s/%s is listed twice", p.Namespace, p.Name)
		case p.AWS.InlinePolicy == "" && len(p.AWS.PolicyARNs) == 0:
			e.add(c.document, field, "needs aws.policyARNs or aws.inlinePolicy")
		case p.AWS.InlinePolicy != "" && json.Unmarshal([]byte(p.AWS.InlinePolicy), &statements) != nil:
			e.add(c.document, field+".aws.inlinePolicy", "must be a JSON array of IAM statements")
		}
	}
}
