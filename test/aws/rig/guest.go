package rig

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"

	"github.com/prusik-k8s/prusik/internal/provider/local/machine"
	"github.com/prusik-k8s/prusik/test/vm"
)

//go:embed hypervisor.sh
var hypervisor string

// InGuest makes instances of an image real virtual machines, with their own kernel, cloud-init, systemd and disks.
func (r *Rig) InGuest(image string) { r.guestImage.Store(&image) }

// Attach lets such an instance boot, and returns its shell once it has.
func (r *Rig) Attach(ctx context.Context, id string) (*vm.Shell, error) {
	return vm.Attach(ctx, r.path("instances", id, "guest"))
}

func (r *Rig) inGuest(i *instance) bool {
	image := r.guestImage.Load()
	return image != nil && *image == i.Image
}

// installGuest writes an instance's disks, and returns the machine that runs it.
func (r *Rig) installGuest(ctx context.Context, i *instance) (machine.Spec, error) {
	files := awayFromAWS()
	files["/etc/systemd/system/cloud-final.service.d/rig.conf"] = "[Service]\nEnvironmentFile=/etc/environment\n"
	files["/var/lib/cloud/seed/nocloud/user-data"] = string(i.UserData)
	files["/var/lib/cloud/seed/nocloud/meta-data"] = fmt.Sprintf("instance-id: %s\nlocal-hostname: ip-%x\n", i.ID, i.Address.AsSlice())
	files["/etc/systemd/network/eth0.network"] = fmt.Sprintf(`[Match]
Name=eth0
[Network]
Address=%s/32
DNS=%s
[Route]
Gateway=%s
GatewayOnLink=yes
[Route]
Destination=%s
`, i.Address, i.resolver(), i.gateway(), servicesAddress)
	const inside = "/guest"
	spec := machine.Spec{
		Name: i.ID, Address: i.Address, Gateway: i.gateway(), Disk: i.path("disk"),
		Mounts:  []machine.Mount{{Source: i.path("guest"), Target: inside}},
		Service: append([]string{"/bin/sh", "-c", hypervisor, "hypervisor"}, vm.Command(inside, "tap0")...),
	}
	if err := errors.Join(os.Mkdir(i.path("guest"), 0o700), writeFiles(i.path("overlay"), files)); err != nil {
		return spec, err
	}
	return spec, vm.Install(ctx, i.path("guest"), i.path("overlay"))
}
