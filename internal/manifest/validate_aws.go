package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

var (
	isIAMARN   = matcher(`^arn:[-a-z]+:iam::\w+:\S+$`)
	isPrice    = matcher(`^(\d+\.?\d*|\.\d+)$`)
	isQuantity = matcher(`^(\d+\.?\d*|\.\d+)([mkMGT]|[KMGT]i)?$`)
)

func (e *Errors) checkAWSCluster(c *Cluster) {
	e.checkRegion(c)
	e.checkPolicies(c)
	for i, etcd := range c.Spec.EtcdClusters {
		for field, request := range map[string]string{"cpuRequest": etcd.CPURequest, "memoryRequest": etcd.MemoryRequest} {
			if request != "" {
				e.checkForm(c.document, child(item("spec.etcdClusters", i), field), request, isQuantity, "a quantity such as 200m or 100Mi")
			}
		}
		for j, member := range etcd.EtcdMembers {
			e.checkVolumeType(c.document, item(membersPath(i), j)+".volumeType", member.VolumeType)
		}
	}
}

func (e *Errors) checkRegion(c *Cluster) {
	for i, subnet := range c.Spec.Subnets {
		at, region := item("spec.subnets", i)+".zone", regionOf(subnet.Zone)
		switch {
		case subnet.Zone == "": // checkSubnets says so
		case region == "":
			e.add(c.document, at, "%q is not an AWS zone such as us-east-1a", subnet.Zone)
		case c.Region() != "" && region != c.Region():
			e.add(c.document, at, "%s is not in %s; a cluster's subnets are in one region", subnet.Zone, c.Region())
		}
	}
}

// checkPolicies reads the document, since the view has respelt the keys that messages must name.
func (e *Errors) checkPolicies(c *Cluster) {
	for at, text := range e.byRole(c, "additionalPolicies") {
		if err := checkStatements(text.(string)); err != nil {
			e.add(c.document, at, "%v", err)
		}
	}
	for at, arns := range e.byRole(c, "externalPolicies") {
		for i, arn := range arns.([]any) {
			e.checkIAMARN(c.document, item(at, i), arn.(string), "policy")
		}
	}
	if arn := c.Spec.IAM.PermissionsBoundary; arn != "" {
		e.checkIAMARN(c.document, "spec.iam.permissionsBoundary", arn, "policy")
	}
}

// byRole checks that the keys of a map in the spec are distinct roles, and returns its values by their paths.
func (e *Errors) byRole(c *Cluster, field string) map[string]any {
	written, _ := c.get("spec", field).(block)
	values, spelt := map[string]any{}, map[Role]string{}
	for _, key := range sortedKeys(written) {
		at := child("spec."+field, key)
		role, err := ParseRole(key)
		switch {
		case err != nil:
			e.add(c.document, at, "%v", err)
		case spelt[role] != "":
			e.add(c.document, at, "is the same role as %s", spelt[role])
		default:
			values[at], spelt[role] = written[key], key
		}
	}
	return values
}

// checkStatements checks what IAM requires of each statement of a role's policy.
func checkStatements(text string) error {
	var statements []map[string]any
	if err := json.Unmarshal([]byte(text), &statements); err != nil {
		const want = `must be a JSON array of IAM statements, as in [{"Effect": "Allow", "Action": "s3:GetObject", "Resource": "*"}]`
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return fmt.Errorf("%s: %w", want, syntax)
		}
		return errors.New(want)
	}
	for i, statement := range statements {
		if effect := statement["Effect"]; effect != "Allow" && effect != "Deny" {
			return fmt.Errorf("statement %d needs the Effect Allow or Deny", i+1)
		}
		for _, key := range []string{"Action", "Resource"} {
			if (statement[key] == nil) == (statement["Not"+key] == nil) {
				return fmt.Errorf("statement %d needs either %s or Not%[2]s", i+1, key)
			}
		}
	}
	return nil
}

func (e *Errors) checkAWSGroup(g *InstanceGroup) {
	spec := &g.Spec
	if spec.IAM.Profile != "" {
		e.checkIAMARN(g.document, "spec.iam.profile", spec.IAM.Profile, "instance-profile")
	}
	if spec.MaxPrice != "" {
		e.checkForm(g.document, "spec.maxPrice", spec.MaxPrice, isPrice, "a price in dollars an hour, such as 0.10")
	}
	if policy := spec.MixedInstancesPolicy; policy != nil && policy.OnDemandAboveBase != nil && *policy.OnDemandAboveBase > 100 {
		e.add(g.document, "spec.mixedInstancesPolicy.onDemandAboveBase", "is a percentage, so at most 100")
	}
	e.checkVolumeType(g.document, "spec.rootVolumeType", spec.RootVolumeType)
	for i, volume := range spec.Volumes {
		at := item("spec.volumes", i)
		e.checkVolumeType(g.document, at+".type", volume.Type)
		if slices.ContainsFunc(spec.Volumes[:i], func(v Volume) bool { return v.Device == volume.Device }) {
			e.add(g.document, at+".device", "there is already a volume at %s", volume.Device)
		}
	}
}

func (e *Errors) checkVolumeType(d document, at, volumeType string) {
	e.checkWord(d, at, volumeType, "gp3", "gp2", "io1", "io2", "st1", "sc1", "standard")
}

func (e *Errors) checkIAMARN(d document, at, arn, resource string) {
	valid := func(arn string) bool { return isIAMARN(arn) && strings.Contains(arn, ":"+resource+"/") }
	e.checkForm(d, at, arn, valid, "the ARN of an IAM "+resource)
}
