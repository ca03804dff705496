package api

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// ImageDir returns the folder that an image lays over an instance's root, or "" for no image.
func ImageDir(image string) (string, error) {
	if image == "" {
		return "", nil
	}
	dir, ok := strings.CutPrefix(image, "file://")
	if !ok || !filepath.IsAbs(dir) {
		return "", fmt.Errorf("image %q cannot boot on the local provider: remove it, or name a folder as file:///DIR", image)
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", fmt.Errorf("image %q is not a folder", image)
	}
	return dir, nil
}
