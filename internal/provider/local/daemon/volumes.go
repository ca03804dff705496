package daemon

import (
	"fmt"
	"os"
	"path/filepath"
)

// A volume is a folder, and the folders are the only record of them.
func (c *cloud) volumes() ([]string, error) {
	entries, err := os.ReadDir(c.config.Dir.Volumes())
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	if os.IsNotExist(err) {
		err = nil
	}
	return names, err
}

func (c *cloud) volumePath(name string) (string, error) {
	if name != filepath.Base(name) || !filepath.IsLocal(name) || name == "." {
		return "", fmt.Errorf("%q is not a volume's name", name)
	}
	return filepath.Join(c.config.Dir.Volumes(), name), nil
}

func (c *cloud) createVolume(name string) error {
	path, err := c.volumePath(name)
	if err != nil {
		return err
	}
	return os.MkdirAll(path, 0o700)
}

func (c *cloud) deleteVolume(name string) error {
	path, err := c.freeVolume(name, nil)
	if err != nil {
		return err
	}
	return os.RemoveAll(path)
}

func (c *cloud) attach(r *running, name string) error {
	path, err := c.freeVolume(name, r)
	if err != nil {
		return err
	}
	if _, err := os.Stat(path); err != nil {
		return fmt.Errorf("volume %s does not exist", name)
	}
	if !r.ControlPlane || !r.Live() || r.Volume != "" && r.Volume != name {
		return fmt.Errorf("instance %s may not attach volume %s", r.ID, name)
	}
	r.Volume = name
	return nil
}

// freeVolume returns the path of a volume that no instance but except has attached.
func (c *cloud) freeVolume(name string, except *running) (string, error) {
	for _, r := range c.running {
		if r != except && r.Volume == name && name != "" {
			return "", fmt.Errorf("volume %s is attached to %s", name, r.ID)
		}
	}
	return c.volumePath(name)
}
