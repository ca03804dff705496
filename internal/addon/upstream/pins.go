package upstream

import (
	"fmt"

	"github.com/prusik-k8s/prusik/internal/asset"
	"github.com/prusik-k8s/prusik/internal/release"
)

// pin is the release of an add-on for the Kubernetes minors from first to last.
type pin struct {
	first, last int
	// version is that of the program, which a chart may install in several.
	version string
	source  asset.Document
}

// Neighbouring pins are at most one upgrade of their maker's apart, since clusters move one minor at a time.
var pins = map[string][]pin{
	"calico": {
		{29, 31, "3.29.7", file("projectcalico/calico/v3.29.7/manifests/calico-typha.yaml", "a6553e0feac5d703981568c9d7954f52d6b2abb51adace0a52bb65a80e9275d6")},
		{32, 34, "3.31.7", file("projectcalico/calico/v3.31.7/manifests/calico-typha.yaml", "86bdaabf6098f98320773a257f3408f70a8654e9ccf26a48e717ef2d028d71b7")},
		{35, release.Newest, "3.32.1", file("projectcalico/calico/v3.32.1/manifests/calico-typha.yaml", "7ecc42a5ca2bd47764384f5c52b89b007c06cbf907fd3214c1cf4abc75ead76f")},
	},
	"canal": {
		{29, 31, "3.29.7", file("projectcalico/calico/v3.29.7/manifests/canal.yaml", "fafa137db23119bdb525924c23d09e476e538bd282df904d123ef117d0db8528")},
		{32, 34, "3.31.7", file("projectcalico/calico/v3.31.7/manifests/canal.yaml", "f3320f85a4ee78893ad2b60f223a76b4ecc9ba4b0bbdfb2d501f01d69a3fdefb")},
		{35, release.Newest, "3.32.1", file("projectcalico/calico/v3.32.1/manifests/canal.yaml", "aa58a7b245586a90d75d969b9184326f6218acea7e4951ce2931113cd8e91e39")},
	},
	"cilium": {
		{29, 31, "1.17.18", file(ciliumCharts+"cilium-1.17.18.tgz", "6a9a929a4bfa7a7cbb1fbb429514dde61fdf70622aac3adfd0bed8a4b09e34e9")},
		{32, 33, "1.18.12", file(ciliumCharts+"cilium-1.18.12.tgz", "5923f9d9fcb11bc4692ad52353cc791b935d96e09ba0c535c5a8b88ea8a37572")},
		{34, 35, "1.19.6", file(ciliumCharts+"cilium-1.19.6.tgz", "21c43cf53841f9ab0375047d95aa4c64051ea52bbd2c679416e6408f5f1c9179")},
		{36, release.Newest, "1.20.0", file(ciliumCharts+"cilium-1.20.0.tgz", "c5f013912360d1a334f44ef25f36da59ba3414cdb48f466ee12d0c4fdff27883")},
	},
	"flannel": {
		{23, release.Newest, "0.28.9", file("flannel-io/flannel/v0.28.9/Documentation/kube-flannel.yml", "e875824be2f552b45711dbda91af81b17eb961d00025d914d9fef18fad8f09c0")},
	},
	"amazonvpc": {
		{28, release.Newest, "1.22.4", folder("aws/amazon-vpc-cni-k8s", "v1.22.4", "charts/aws-vpc-cni", "548106e26fa138280f6f50da3c78817d8e444cac6acf41487d9664fd424dca64")},
	},
	"metrics-server": {
		{27, 30, "0.7.2", metricsServerChart},
		{31, release.Newest, "0.8.1", metricsServerChart},
	},
	// The autoscaler holds a copy of the scheduler, so each minor has its own.
	"cluster-autoscaler": {
		{27, 27, "1.27.8", autoscalerChart}, {28, 28, "1.28.7", autoscalerChart}, {29, 29, "1.29.5", autoscalerChart},
		{30, 30, "1.30.7", autoscalerChart}, {31, 31, "1.31.5", autoscalerChart}, {32, 32, "1.32.7", autoscalerChart},
		{33, 33, "1.33.6", autoscalerChart}, {34, 34, "1.34.5", autoscalerChart}, {35, 35, "1.35.2", autoscalerChart},
		{36, 36, "1.36.1", autoscalerChart},
	},
	"node-termination-handler": {
		{29, release.Newest, "1.25.6", folder("aws/aws-node-termination-handler", "v1.25.6", "config/helm/aws-node-termination-handler",
			"681af2bd7cf7e86c5cc9ccb35a76fc1de99de1edb78820aaabb6e65d98a062a7")},
	},
	"aws-load-balancer-controller": {
		{23, release.Newest, "2.17.1", folder("kubernetes-sigs/aws-load-balancer-controller", "v2.17.1", "helm/aws-load-balancer-controller",
			"d11eb3536f42aa5171cd2a44c67079c54468f42b12106629985e4c9ddb94a5dc")},
	},
}

// ciliumCharts is a commit of the repository that Cilium publishes its charts from.
const ciliumCharts = "cilium/charts/009b5e9582173785abfdedb3fda7a26d85ab7aca/"

var (
	metricsServerChart = folder("kubernetes-sigs/metrics-server", "metrics-server-helm-chart-3.13.1", "charts/metrics-server",
		"ad78dbc13e9da3ba090ef1703d0fd1d6526c4fd68331c96e8fa626ea1e1c6015")
	autoscalerChart = folder("kubernetes/autoscaler", "cluster-autoscaler-chart-9.59.0", "cluster-autoscaler/charts/cluster-autoscaler",
		"ab3ed7ad66ae59274bc8075fb48191f7893165467fced3f9e582c3e1285c507d")
)

func file(path, sha256 string) asset.Document {
	return asset.Document{Name: "addons", URL: "https://raw.githubusercontent.com/" + path, SHA256: sha256}
}

func folder(repository, tag, path, sha256 string) asset.Document {
	return asset.Document{Name: "addons", URL: "https://github.com/" + repository + "/archive/refs/tags/" + tag + ".tar.gz", Folder: path, SHA256: sha256}
}

func pinFor(name string, v release.Version) (pin, error) {
	all := pins[name]
	for _, p := range all {
		if p.first <= v.Minor && v.Minor <= p.last {
			return p, nil
		}
	}
	return pin{}, fmt.Errorf("prusik has releases of %s for Kubernetes 1.%d to 1.%d, not for %s: spec.addons takes your own copy, with networking.cni for a pod network",
		name, all[0].first, all[len(all)-1].last, v)
}
