package manifest

// Hook is a systemd unit that instances run at boot. A group's hook hides the cluster's hook of the same name.
type Hook struct {
	Name  string // may be empty, and may lack the unit's suffix
	Roles []Role // empty means all
	// Disabled stops the unit of that name.
	Disabled         bool
	Requires, Before []string
	// Manifest is the unit's [Service] section or, with UseRawManifest, the whole unit.
	Manifest       string
	UseRawManifest bool
	ExecContainer  *ExecContainer
}

// ExecContainer is a privileged container that a hook runs once.
type ExecContainer struct {
	Image       string
	Command     []string
	Environment map[string]string
}

// FileAsset is a file that instances get at boot. For one path, a group's asset wins over the cluster's.
type FileAsset struct {
	Name, Path, Content string
	IsBase64            bool
	Mode                string // octal
	Roles               []Role // empty means all
}

// UserData is a part of an instance's user data, for cloud-init.
type UserData struct {
	Name, Type, Content string
}

// VolumeMount formats a device, unless it has a file system, and mounts it.
type VolumeMount struct {
	Device, Filesystem, Path    string
	FormatOptions, MountOptions []string
}
