package control

import "time"

// Components are the programs that have a log on an instance.
var Components = []string{
	"agent", "kubelet", "kube-proxy", "containerd",
	"etcd-main", "etcd-events", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "trial", "kube-apiserver-trial",
}

// Logs holds the end of each component's log, as an ailing instance last saved it.
type Logs struct {
	Saved time.Time         `json:"saved"`
	Tails map[string]string `json:"tails"`
}
