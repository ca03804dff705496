package blob

import (
	"fmt"
	"io/fs"
	"strings"
)

// reserved starts the names of a directory bucket's own files.
const reserved = ".blob-"

// CheckKey refuses a key that is not a clean relative path. Every Bucket applies it, so that a
// key means the same everywhere and none reaches outside its prefix.
func CheckKey(key string) error {
	if !fs.ValidPath(key) || key == "." || strings.Contains("/"+key, "/"+reserved) {
		return fmt.Errorf("%q is not a valid key", key)
	}
	return nil
}

// CheckPrefix refuses a prefix that no valid key starts with.
func CheckPrefix(prefix string) error {
	if CheckKey(prefix+"x") != nil {
		return fmt.Errorf("%q is not a valid prefix", prefix)
	}
	return nil
}
