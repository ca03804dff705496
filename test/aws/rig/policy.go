package rig

import (
	"context"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/iam"
)

// policy is the statements of a role's inline policies. For S3 it is judged by action, resource and prefix,
// and for other services by action alone.
type policy []statement

type statement struct {
	Effect           string
	Action, Resource patterns
	Condition        map[string]map[string]patterns
}

// patterns is a string or a list of strings, with wildcards.
type patterns []string

func (p *patterns) UnmarshalJSON(text []byte) error {
	if text[0] != '[' {
		*p = patterns{strings.Trim(string(text), `"`)}
		return nil
	}
	return json.Unmarshal(text, (*[]string)(p))
}

func (p patterns) match(text string) bool {
	return slices.ContainsFunc(p, func(pattern string) bool {
		if !strings.Contains(pattern, "*") {
			return pattern == text
		}
		return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$").MatchString(text)
	})
}

func (r *Rig) policyOf(ctx context.Context, role string) (policy, error) {
	names, err := r.iam.ListRolePolicies(ctx, &iam.ListRolePoliciesInput{RoleName: &role})
	if err != nil {
		return nil, err
	}
	var all policy
	for _, name := range names.PolicyNames {
		out, err := r.iam.GetRolePolicy(ctx, &iam.GetRolePolicyInput{RoleName: &role, PolicyName: &name})
		if err != nil {
			return nil, err
		}
		text, err := url.PathUnescape(*out.PolicyDocument)
		if err != nil {
			return nil, err
		}
		var document struct{ Statement policy }
		if err := json.Unmarshal([]byte(text), &document); err != nil {
			return nil, err
		}
		all = append(all, document.Statement...)
	}
	return all, nil
}

func (p policy) allows(c call) bool {
	if c.service() != "s3" {
		return slices.ContainsFunc(p, func(s statement) bool { return s.Effect == "Allow" && s.Action.match(c.action()) })
	}
	return p.grants(c.action(), strings.Trim(c.URL.Path, "/"), c.parameters["prefix"])
}

// grants judges an action on a bucket or on bucket/key. A listing may have a prefix.
func (p policy) grants(action, resource string, prefix []string) bool {
	return slices.ContainsFunc(p, func(s statement) bool {
		for _, condition := range s.Condition {
			if allowed, limited := condition["s3:prefix"]; limited && !slices.ContainsFunc(prefix, allowed.match) {
				return false
			}
		}
		return s.Effect == "Allow" && s.Action.match(action) && s.Resource.match("arn:aws:s3:::"+resource)
	})
}
