package cli

import (
	"context"

	"github.com/prusik-k8s/prusik/internal/cluster"
	"github.com/prusik-k8s/prusik/internal/fleet"
)

// instanceRow has kops's fields, and two more.
type instanceRow struct {
	ID            string   `json:"id"`
	NodeName      string   `json:"nodeName,omitempty"`
	Status        string   `json:"status"`
	Roles         []string `json:"roles"`
	InternalIP    string   `json:"internalIP"`
	ExternalIP    string   `json:"externalIP"`
	InstanceGroup string   `json:"instanceGroup"`
	MachineType   string   `json:"machineType"`
	State         string   `json:"state"`
	Reason        string   `json:"reason,omitempty"`
	PID           int      `json:"pid,omitempty"`
}

func (a *app) getInstances(ctx context.Context, c *cluster.Cluster, f format) error {
	survey, err := c.Survey(ctx, &cluster.Access{})
	if err != nil {
		return err
	}
	if survey.APIError != nil {
		a.notef("node names are missing, since the API did not answer: %v", survey.APIError)
	}
	var rows []instanceRow
	for _, i := range survey.Instances {
		rows = append(rows, describeInstance(i))
	}
	return list(a, f, rows, "ID NODE-NAME STATUS ROLES STATE INTERNAL-IP EXTERNAL-IP INSTANCE-GROUP MACHINE-TYPE", func(r instanceRow) []string {
		return []string{r.ID, r.NodeName, r.Status, r.Roles[0], r.State, r.InternalIP, r.ExternalIP, r.InstanceGroup, r.MachineType}
	})
}

func describeInstance(i cluster.Instance) instanceRow {
	row := instanceRow{
		ID: i.ID, Status: "UpToDate", Roles: []string{"node"},
		InstanceGroup: i.Group, MachineType: i.MachineType, Reason: i.Reason, PID: i.PID,
	}
	if i.Joined {
		row.NodeName = i.ID
	}
	if i.ControlPlane {
		row.Roles = []string{"control-plane"}
	} else if i.Bastion {
		row.Roles = []string{"bastion"}
	}
	if i.Address.IsValid() {
		row.InternalIP = i.Address.String()
	}
	if i.PublicAddress.IsValid() {
		row.ExternalIP = i.PublicAddress.String()
	}
	if i.State == fleet.Impaired {
		row.State = "Impaired"
	}
	if !i.InGroup {
		row.Status = "Detached"
	} else if i.Reason != "" {
		row.Status = "NeedsUpdate"
	}
	return row
}
