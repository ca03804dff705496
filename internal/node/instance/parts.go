package instance

import "github.com/prusik-k8s/prusik/internal/finding"

// Part is one of the agent's jobs, each of which has at most one fault at a time.
type Part struct {
	Name string
	// Code is that of an error which has none of its own.
	Code finding.Code
}

// Background returns a part that the instance can serve without, for a while.
func Background(name string) Part { return Part{name, finding.JobFailing} }

// The parts that an instance cannot serve without.
var (
	Assets    = Part{"assets", finding.AssetUnavailable}
	Manifest  = Part{"manifest", finding.SetupFailed}
	Hooks     = Part{"hooks", finding.SetupFailed}
	SelfTest  = Part{"self-test", finding.SelfTestFailed}
	Discovery = Part{"discovery", finding.APINameUnresolved}
	HostsFile = Part{"hosts file", finding.HostsOverwritten}
	Join      = Part{"join", finding.IdentityRefused}
	Node      = Part{"node", finding.KubeletFailing}

	Volume     = Part{"volume", finding.VolumeMissing}
	APIServer  = Part{"API server", finding.APIServerDown}
	JoinServer = Part{"join server", finding.APIServerDown}
	Gossip     = Part{"gossip", finding.PublisherDown}
	DNS        = Part{"DNS", finding.PublisherDown}
)

// Etcd returns the part that runs the member of one etcd cluster.
func Etcd(cluster string) Part { return Part{"etcd " + cluster, finding.MemberDown} }
