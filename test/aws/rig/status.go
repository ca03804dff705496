package rig

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// consoleLimit is how much of the latest output EC2 keeps.
const consoleLimit = 64 << 10

// describeStatus answers with the machines' own status checks.
func (r *Rig) describeStatus(w http.ResponseWriter, c call) {
	var named []string
	for name, values := range c.parameters {
		if strings.HasPrefix(name, "InstanceId.") {
			named = append(named, values...)
		}
	}
	fmt.Fprint(w, "<DescribeInstanceStatusResponse><instanceStatusSet>")
	for _, i := range r.running() {
		if named == nil || slices.Contains(named, i.ID) {
			fmt.Fprintf(w, "<item><instanceId>%s</instanceId><instanceState><code>16</code><name>running</name></instanceState>"+
				"<systemStatus>%s</systemStatus><instanceStatus>%s</instanceStatus></item>", i.ID, check(false), check(i.impaired.Load()))
		}
	}
	fmt.Fprint(w, "</instanceStatusSet></DescribeInstanceStatusResponse>")
}

func check(failed bool) string {
	const format = "<status>%s</status><details><item><name>reachability</name><status>%s</status></item></details>"
	if failed {
		return fmt.Sprintf(format, "impaired", "failed")
	}
	return fmt.Sprintf(format, "ok", "passed")
}

func (r *Rig) consoleOutput(w http.ResponseWriter, c call) {
	id := c.parameters.Get("InstanceId")
	text := r.Console(id)
	fmt.Fprintf(w, "<GetConsoleOutputResponse><instanceId>%s</instanceId><output>%s</output></GetConsoleOutputResponse>",
		id, base64.StdEncoding.EncodeToString([]byte(text[max(0, len(text)-consoleLimit):])))
}
