package rig

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/vishvananda/netlink"

	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/provider/aws/tags"
	"github.com/prusik-k8s/prusik/internal/provider/local/machine"
	"github.com/prusik-k8s/prusik/internal/wire"
)

// instance is one that the rig has booted, as it was described then. It is remembered after it has ended.
type instance struct {
	fleet.Instance
	Image, Type, Role, VPC string
	UserData               []byte
	// addresses is the VPC's first range.
	addresses netip.Prefix
	key       aws.Credentials

	dir      string
	machine  *machine.Machine
	impaired atomic.Bool
	// stop ends the machine, and gone closes when nothing of it is left.
	stop context.CancelFunc
	gone chan struct{}
}

func (i *instance) gateway() netip.Addr  { return i.addresses.Addr().Next() }
func (i *instance) resolver() netip.Addr { return i.gateway().Next() }

func (i *instance) path(name string) string { return filepath.Join(i.dir, name) }

func (i *instance) running() bool {
	select {
	case <-i.gone:
		return false
	default:
		return true
	}
}

// instance returns nil for one that was never booted.
func (r *Rig) instance(id string) *instance {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.instances[id]
}

func (r *Rig) running() []*instance {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Values(r.instances)), func(i *instance) bool { return !i.running() })
}

// followInstances returns the instances that should run. It ends machines before it boots any,
// since a new one may have the address or the volume of an old one.
func (r *Rig) followInstances(ctx context.Context) (map[string]types.Instance, error) {
	out, err := r.ec2.DescribeInstances(ctx, &ec2.DescribeInstancesInput{
		Filters: []types.Filter{{Name: aws.String("instance-state-name"), Values: []string{"pending", "running"}}},
	})
	if err != nil {
		return nil, err
	}
	wanted := map[string]types.Instance{}
	for _, reservation := range out.Reservations {
		for _, described := range reservation.Instances {
			if !tags.Instance(described).Bastion {
				wanted[*described.InstanceId] = described
			}
		}
	}
	for _, i := range r.running() {
		if _, ok := wanted[i.ID]; !ok {
			i.stop()
			<-i.gone
		}
	}
	for id, described := range wanted {
		if i := r.instance(id); i == nil {
			err = errors.Join(err, r.launch(ctx, described))
		} else if !i.running() {
			_, died := r.ec2.TerminateInstances(ctx, &ec2.TerminateInstancesInput{InstanceIds: []string{id}})
			err = errors.Join(err, died)
		}
	}
	return wanted, err
}

func (r *Rig) launch(ctx context.Context, described types.Instance) error {
	i, err := r.describe(ctx, described)
	if err != nil {
		return err
	}
	err = errors.Join(r.serveVPC(ctx, i), r.writeImage(i.path("image"), i))
	for _, folder := range []string{"disk", "devices", "logs"} {
		err = errors.Join(err, os.MkdirAll(i.path(folder), 0o700))
	}
	if err != nil {
		return err
	}
	console, err := os.OpenFile(i.path("console.log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer console.Close()
	if i.machine, err = machine.Create(console); err != nil {
		return err
	}
	ctx, i.stop = context.WithCancel(ctx)
	context.AfterFunc(ctx, i.machine.Kill)
	plugged := r.plug(ctx, i)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.instances[i.ID] = i
	r.work.Go(func() {
		if err := errors.Join(plugged, r.attend(ctx, i)); err != nil {
			r.t.Errorf("running instance %s: %v", i.ID, err)
		}
	})
	return nil
}

func (r *Rig) describe(ctx context.Context, described types.Instance) (*instance, error) {
	i := &instance{
		Instance: tags.Instance(described), Image: aws.ToString(described.ImageId), Type: string(described.InstanceType),
		VPC: aws.ToString(described.VpcId), key: mintKey(), dir: r.path("instances", *described.InstanceId), gone: make(chan struct{}),
	}
	if profile := described.IamInstanceProfile; profile != nil {
		out, err := r.iam.GetInstanceProfile(ctx, &iam.GetInstanceProfileInput{InstanceProfileName: aws.String(path.Base(aws.ToString(profile.Arn)))})
		if err != nil {
			return nil, err
		}
		for _, role := range out.InstanceProfile.Roles {
			i.Role = *role.RoleName
		}
	}
	vpcs, err := r.ec2.DescribeVpcs(ctx, &ec2.DescribeVpcsInput{VpcIds: []string{i.VPC}})
	if err != nil {
		return nil, err
	}
	i.addresses = netip.MustParsePrefix(*vpcs.Vpcs[0].CidrBlock)
	attribute, err := r.ec2.DescribeInstanceAttribute(ctx, &ec2.DescribeInstanceAttributeInput{InstanceId: &i.ID, Attribute: types.InstanceAttributeNameUserData})
	if err == nil && attribute.UserData != nil {
		i.UserData, err = base64.StdEncoding.DecodeString(aws.ToString(attribute.UserData.Value))
	}
	return i, err
}

// plug gives a machine its link, and the rig's services on its loopback.
func (r *Rig) plug(ctx context.Context, i *instance) error {
	for port, service := range map[int]http.Handler{endpointPort: r.endpoint(i), metadataPort: r.metadata(i), registryPort: r.registry} {
		l, err := i.machine.Listen("tcp4", fmt.Sprintf(":%d", port))
		if err != nil {
			return err
		}
		r.work.Go(func() { wire.Serve(ctx, l, service) })
	}
	own := &netlink.Addr{IPNet: netlink.NewIPNet(net.ParseIP(servicesAddress))}
	err := i.machine.Inside(func() error { return netlink.AddrAdd(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: "lo"}}, own) })
	return errors.Join(err, r.network.Plug(i.machine, i.Address))
}

// attend sees a machine from its boot to the removal of all but its console and logs.
func (r *Rig) attend(ctx context.Context, i *instance) error {
	defer close(i.gone)
	group, err := r.cgroup.Child(i.ID)
	if i.ControlPlane {
		group.Favour(8) // on AWS it has CPUs of its own
	}
	spec := r.spec(i)
	if err == nil && r.inGuest(i) {
		spec, err = r.installGuest(ctx, i)
	}
	if err == nil {
		err = errors.Join(group.Add(i.machine.PID()), i.machine.Boot(spec))
	}
	if ctx.Err() != nil {
		err = nil // it was terminated meanwhile
	}
	i.impaired.Store(err != nil || i.machine.BootFailed())
	i.machine.Wait()
	i.stop()
	r.network.Unplug(i.Address)
	return errors.Join(err, group.Remove(), os.RemoveAll(i.path("disk")))
}

func (r *Rig) spec(i *instance) machine.Spec {
	return machine.Spec{
		Name: i.ID, Address: i.Address, Gateway: i.gateway(), Disk: i.path("disk"), Image: i.path("image"),
		Mounts: []machine.Mount{
			{Source: r.path("cache"), Target: "/var/cache/prusik", ReadOnly: true},
			{Source: i.path("logs"), Target: "/var/log/prusik"},
			{Source: i.path("devices"), Target: "/rig/devices", ReadOnly: true},
			{Source: r.path("volumes"), Target: "/rig/volumes"},
		},
		Service: []string{"/usr/local/sbin/cloud-init"},
	}
}
