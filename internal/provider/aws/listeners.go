package aws

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/prusik-k8s/prusik/internal/manifest"
)

// A TCP check is enough, because an agent opens its ports only once it can serve.
const (
	checkInterval  int32 = 10 // seconds
	checkThreshold int32 = 2
	checkPort            = "traffic-port"
)

func (n *network) planTargetGroup(prefix string, role manifest.Role, protocol elbtypes.ProtocolEnum, port int32) *resource {
	r := n.resource(kindTargetGroup, n.balancerName(prefix))
	var attributes map[string]string
	if f := keepNamed(n, n.have.targetGroups, r.Name); f != nil {
		n.adopt(r, f.id, f.tags)
		n.restoreHealthCheck(r, f.is)
		attributes = f.is.attributes
	} else {
		r.create(fmt.Sprintf("%s %d", protocol, port), func(ctx context.Context) (*string, error) {
			// A repeat with the same name and settings returns the first. A VPC that is not known yet is a ValidationError.
			var out *elb.CreateTargetGroupOutput
			err := eventually(ctx, func() (err error) {
				out, err = n.elb.CreateTargetGroup(ctx, &elb.CreateTargetGroupInput{
					Name: &r.Name, VpcId: &n.vpc.id, Protocol: protocol, Port: &port, TargetType: elbtypes.TargetTypeEnumInstance, Tags: elbTags(r.tags),
					HealthCheckProtocol: elbtypes.ProtocolEnumTcp, HealthCheckPort: new(checkPort), HealthCheckIntervalSeconds: new(checkInterval),
					HealthyThresholdCount: new(checkThreshold), UnhealthyThresholdCount: new(checkThreshold),
				})
				return err
			}, "ValidationError")
			if err != nil || len(out.TargetGroups) == 0 {
				return nil, err
			}
			return out.TargetGroups[0].TargetGroupArn, nil
		}, n.vpc)
	}
	n.setTargetAttributes(r, attributes, map[string]string{
		"deregistration_delay.timeout_seconds": "30",
		// Watches never end by themselves.
		"deregistration_delay.connection_termination.enabled": "true",
		// With its client's address kept, a connection from a control-plane instance that is sent back to it would hang.
		"preserve_client_ip.enabled": strconv.FormatBool(role != manifest.RoleControlPlane),
	})
	n.targetGroups[role] = append(n.targetGroups[role], r)
	return n.commit(r)
}

func (n *network) restoreHealthCheck(r *resource, have targetGroup) {
	const form = "%s on %s every %d s, thresholds %d and %d"
	current := fmt.Sprintf(form, have.HealthCheckProtocol, aws.ToString(have.HealthCheckPort), aws.ToInt32(have.HealthCheckIntervalSeconds),
		aws.ToInt32(have.HealthyThresholdCount), aws.ToInt32(have.UnhealthyThresholdCount))
	if want := fmt.Sprintf(form, elbtypes.ProtocolEnumTcp, checkPort, checkInterval, checkThreshold, checkThreshold); current != want {
		r.change("health check "+current+" -> "+want, func(ctx context.Context) error {
			return errOf(n.elb.ModifyTargetGroup(ctx, &elb.ModifyTargetGroupInput{
				TargetGroupArn: &r.id, HealthCheckProtocol: elbtypes.ProtocolEnumTcp, HealthCheckPort: new(checkPort),
				HealthCheckIntervalSeconds: new(checkInterval), HealthyThresholdCount: new(checkThreshold), UnhealthyThresholdCount: new(checkThreshold),
			}))
		})
	}
}

func (n *network) setTargetAttributes(r *resource, have, want map[string]string) {
	var wrong []elbtypes.TargetGroupAttribute
	var details []string
	for _, key := range slices.Sorted(maps.Keys(want)) {
		if have[key] != want[key] {
			wrong = append(wrong, elbtypes.TargetGroupAttribute{Key: &key, Value: new(want[key])})
			details = append(details, fmt.Sprintf("%s %s -> %s", key, cmp.Or(have[key], "unset"), want[key]))
		}
	}
	if len(wrong) > 0 {
		r.correct(strings.Join(details, ", "), func(ctx context.Context) error {
			return errOf(n.newELB.ModifyTargetGroupAttributes(ctx, &elb.ModifyTargetGroupAttributesInput{TargetGroupArn: &r.id, Attributes: wrong}))
		})
	}
}

// listener forwards a port. With a certificate it ends TLS, and otherwise passes connections through.
type listener struct {
	port                int32
	targets             *resource
	certificate, policy string
}

func listenerName(balancer string, port int32) string { return fmt.Sprintf("%s:%d", balancer, port) }

func (l listener) String() string {
	if l.certificate == "" {
		return "TCP to " + l.targets.Name
	}
	return fmt.Sprintf("TLS (%s, %s) to %s", l.certificate, l.policy, l.targets.Name)
}

// settings returns the listener as the call that would make it, but for the load balancer and the tags.
func (l listener) settings() *elb.CreateListenerInput {
	in := &elb.CreateListenerInput{
		Port: &l.port, Protocol: elbtypes.ProtocolEnumTcp,
		DefaultActions: []elbtypes.Action{{Type: elbtypes.ActionTypeEnumForward, TargetGroupArn: &l.targets.id}},
	}
	if l.certificate != "" {
		in.Protocol, in.SslPolicy, in.Certificates = elbtypes.ProtocolEnumTls, &l.policy, []elbtypes.Certificate{{CertificateArn: &l.certificate}}
	}
	return in
}

// listenerOf is the reverse of settings.
func (n *network) listenerOf(have elbtypes.Listener) listener {
	l := listener{port: *have.Port, targets: &resource{}}
	if len(have.DefaultActions) > 0 {
		l.targets.id = aws.ToString(have.DefaultActions[0].TargetGroupArn)
	}
	l.targets.Name = l.targets.id
	if f := n.have.targetGroups.byID(l.targets.id); f != nil {
		l.targets.Name = f.name
	}
	if have.Protocol == elbtypes.ProtocolEnumTls && len(have.Certificates) > 0 {
		l.certificate, l.policy = aws.ToString(have.Certificates[0].CertificateArn), aws.ToString(have.SslPolicy)
	}
	return l
}

func (n *network) planListener(b *front, want listener, needs ...*resource) *resource {
	r := n.resource(kindListener, listenerName(b.Name, want.port))
	needs = append(needs, b.resource, want.targets)
	f := b.is.listeners.first(named[elbtypes.Listener](r.Name))
	if f == nil {
		r.create(want.String(), func(ctx context.Context) (*string, error) {
			in := want.settings()
			in.LoadBalancerArn, in.Tags = &b.id, elbTags(r.tags)
			out, err := n.newELB.CreateListener(ctx, in) // A repeat with the same settings returns the first.
			if err != nil || len(out.Listeners) == 0 {
				return nil, err
			}
			return out.Listeners[0].ListenerArn, nil
		}, needs...)
		return n.commit(r)
	}
	f.kept = true
	have := n.listenerOf(f.is)
	if have.String() == want.String() {
		return r
	}
	if want.certificate != "" && f.is.Protocol != elbtypes.ProtocolEnumTls {
		if !n.prune { // This takes the way through from those who still use it.
			n.plan.Notef("Port %d of %s will end TLS once the roll has finished.", want.port, b.Name)
			return r
		}
		n.plan.Notef("Client certificates will reach the API only on port %d: export kubeconfigs again.", tlsBypassPort)
	}
	r.change(have.String()+" -> "+want.String(), func(ctx context.Context) error {
		in := want.settings()
		return errOf(n.newELB.ModifyListener(ctx, &elb.ModifyListenerInput{
			ListenerArn: &f.id, Protocol: in.Protocol, SslPolicy: in.SslPolicy, Certificates: in.Certificates, DefaultActions: in.DefaultActions,
		}))
	}, needs...)
	return n.commit(r)
}
