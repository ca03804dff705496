package node

import (
	"fmt"
	"strings"
)

const registriesDir = "/etc/containerd/certs.d"

// registrySettings has containerd take prusik's images from the agent, and all others from the cloud's mirror if it has one.
// It returns the table for containerd's configuration, and the files that go with it.
func registrySettings(containerd, agent, mirror string) (table string, files map[string][]byte) {
	files = map[string][]byte{}
	if mirror != "" && strings.HasPrefix(containerd, "1.6.") { // Debian 12's, whose files cannot speak of all registries
		return fmt.Sprintf(`{mirrors = {localhost = {endpoint = [%q, %q]}, "*" = {endpoint = [%[2]q]}}}`, agent, mirror), files
	}
	own := fmt.Sprintf("[host.%q]\n  capabilities = [\"pull\", \"resolve\"]\n", agent)
	if mirror != "" {
		all := fmt.Sprintf("server = %q\n", mirror)
		own, files[registriesDir+"/_default/hosts.toml"] = all+own, []byte(all)
	}
	files[registriesDir+"/localhost/hosts.toml"] = []byte(own)
	return fmt.Sprintf("{config_path = %q}", registriesDir), files
}
