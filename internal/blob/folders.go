package blob

import (
	"context"
	"os"
)

// Tree is a Bucket that can name its folders without listing all that is in them.
type Tree interface {
	Bucket
	// Folders returns, sorted, the names of the folders at the top.
	Folders(ctx context.Context) ([]string, error)
}

// Folders implements Tree.
func (d dir) Folders(context.Context) ([]string, error) {
	entries, err := os.ReadDir(d.path)
	if isAbsent(err) {
		return nil, nil
	}
	var names []string
	for _, entry := range entries {
		if entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names, err
}
