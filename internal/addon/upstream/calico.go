package upstream

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/prusik-k8s/prusik/internal/addon"
	"github.com/prusik-k8s/prusik/internal/manifest"
)

func calico(j job) (addon.Objects, error) {
	c := j.spec.PodNetwork.Calico
	e := edit(j.static())
	vxlan := c.EncapsulationMode == manifest.CalicoVXLAN
	e.configure("calico-config", map[string]string{"veth_mtu": fmt.Sprint(c.MTU)}) // with 0, Calico finds it
	if vxlan {
		e.configure("calico-config", map[string]string{"calico_backend": "vxlan"})
	}
	if c.AllowIPForwarding {
		e.change("ConfigMap", "calico-config", allowForwarding)
	}
	e.pods("DaemonSet", "calico-node", func(_ *v1.PodTemplateSpec, node *v1.Container) error {
		setEnv(node, settings{
			"CALICO_IPV4POOL_CIDR": j.spec.PodCIDR, "CALICO_IPV4POOL_IPIP": c.IPIPMode, "CALICO_IPV4POOL_VXLAN": c.VXLANMode,
			"IP_AUTODETECTION_METHOD": cmp.Or(c.IPv4AutoDetectionMethod, "kubernetes-internal-ip"),
			"FELIX_AWSSRCDSTCHECK":    c.AWSSrcDstCheck, "FELIX_LOGSEVERITYSCREEN": c.LogSeverityScreen,
			"FELIX_NFTABLESMODE": c.NFTablesMode, "FELIX_WIREGUARDENABLED": ifSet(c.WireguardEnabled),
		}.text())
		if vxlan { // BIRD does not run
			for _, probe := range []*v1.Probe{node.LivenessProbe, node.ReadinessProbe} {
				probe.Exec.Command = slices.DeleteFunc(probe.Exec.Command, func(arg string) bool { return strings.HasPrefix(arg, "-bird") })
			}
		}
		return setFelix(node, c.Felix)
	})
	j.setTypha(e, c)
	if c.Registry != "" {
		useRegistry(e, c.Registry)
	}
	return e.done()
}

func setFelix(node *v1.Container, f manifest.Felix) error {
	setEnv(node, settings{
		"FELIX_CHAININSERTMODE": f.ChainInsertMode, "FELIX_IPTABLESBACKEND": f.IptablesBackend,
		"FELIX_PROMETHEUSMETRICSENABLED": ifSet(f.PrometheusMetricsEnabled), "FELIX_PROMETHEUSMETRICSPORT": ifSet(f.PrometheusMetricsPort),
		"FELIX_PROMETHEUSGOMETRICSENABLED": f.PrometheusGoMetricsEnabled, "FELIX_PROMETHEUSPROCESSMETRICSENABLED": f.PrometheusProcessMetricsEnabled,
	}.text())
	return setResources(node, manifest.Resources{CPURequest: f.CPURequest})
}

// allowForwarding edits text, because the plugin's configuration has placeholders and is not JSON yet.
func allowForwarding(config *unstructured.Unstructured) error {
	const plugin = `"type": "calico",`
	text, _, _ := unstructured.NestedString(config.Object, "data", "cni_network_config")
	if !strings.Contains(text, plugin) {
		return errors.New("the release does not configure the calico plugin")
	}
	text = strings.Replace(text, plugin, plugin+` "container_settings": {"allow_ip_forwarding": true},`, 1)
	return unstructured.SetNestedField(config.Object, text, "data", "cni_network_config")
}

func (j job) setTypha(e *editor, c *manifest.Calico) {
	const typha = "calico-typha"
	if c.TyphaReplicas == 0 {
		e.remove(typha)
		e.configure("calico-config", map[string]string{"typha_service_name": "none"})
		return
	}
	e.set("Deployment", typha, int64(c.TyphaReplicas), "spec", "replicas")
	e.pods("Deployment", typha, func(pod *v1.PodTemplateSpec, main *v1.Container) error {
		j.beforeNetwork(&pod.Spec)
		setEnv(main, settings{
			"TYPHA_PROMETHEUSMETRICSENABLED": c.TyphaPrometheusMetricsEnabled,
			"TYPHA_PROMETHEUSMETRICSPORT":    cmp.Or(c.TyphaPrometheusMetricsPort, 9093), // its own default is the port of Felix
		}.text())
		return nil
	})
}

func useRegistry(e *editor, registry string) {
	for _, workload := range e.objects.OfKind("DaemonSet", "Deployment") {
		e.pods(workload.GetKind(), workload.GetName(), func(pod *v1.PodTemplateSpec, _ *v1.Container) error {
			for _, containers := range [][]v1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
				for n := range containers {
					containers[n].Image = path.Join(registry, "calico", path.Base(containers[n].Image))
				}
			}
			return nil
		})
	}
}

func canal(j job) (addon.Objects, error) {
	c := j.spec.PodNetwork.Canal
	e := edit(j.static())
	e.configure("canal-config", map[string]string{"veth_mtu": fmt.Sprint(c.MTU), "net-conf.json": j.flannelNetwork()})
	e.pods("DaemonSet", "canal", func(pod *v1.PodTemplateSpec, node *v1.Container) error {
		setEnv(node, settings{"FELIX_DEFAULTENDPOINTTOHOSTACTION": c.DefaultEndpointToHostAction, "FELIX_LOGSEVERITYSYS": c.LogSeveritySys}.text())
		setEnv(&pod.Spec.Containers[1], settings{"FLANNELD_IPTABLES_FORWARD_RULES": !c.DisableFlannelForwardRules}.text())
		return setFelix(node, c.Felix)
	})
	return e.done()
}
