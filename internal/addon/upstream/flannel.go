package upstream

import (
	"fmt"

	v1 "k8s.io/api/core/v1"

	"github.com/prusik-k8s/prusik/internal/addon"
)

func flannel(j job) (addon.Objects, error) {
	e := edit(j.static())
	e.configure("kube-flannel-cfg", map[string]string{"net-conf.json": j.flannelNetwork()})
	e.pods("DaemonSet", "kube-flannel-ds", func(_ *v1.PodTemplateSpec, main *v1.Container) error {
		main.Args = append(main.Args, asFlags(settings{"iptables-resync": ifSet(j.spec.PodNetwork.Flannel.IptablesResyncSeconds)})...)
		return nil
	})
	return e.done()
}

func (j job) flannelNetwork() string {
	return fmt.Sprintf(`{"Network": %q, "Backend": {"Type": "vxlan"}}`, j.spec.PodCIDR)
}
