package e2e

import (
	"fmt"
	"net"
	"time"
)

const lateEndpoint = `
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: late, labels: {kubernetes.io/service-name: late}}
addressType: IPv4
endpoints: [{addresses: [%s]}]
ports: [{name: "443", port: 443}]
`

// earlyCallGetsThrough stands for a pod that starts on a new node before kube-proxy has its rules.
func earlyCallGetsThrough(c *cluster) {
	const address = "100.64.0.99"
	// The endpoint comes first, since kube-proxy refuses calls to a Service that has none.
	c.kubectl("create", "-f", c.file("late.yaml", fmt.Sprintf(lateEndpoint, c.instances(seat)[0].InternalIP)))
	pod, dialed := instance{PID: c.dnsProcess()}, make(chan error, 1)
	go inNetworkOf(pod, func() {
		conn, err := net.DialTimeout("tcp", address+":443", 20*time.Second)
		if err == nil {
			err = conn.Close()
		}
		dialed <- err
	})
	c.kubectl("create", "service", "clusterip", "late", "--tcp=443", "--clusterip="+address)
	if err := <-dialed; err != nil {
		c.Error(err)
	}
}
