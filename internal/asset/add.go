package asset

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Add caches a build that has no URL, such as one from a package. fill writes its files into
// an empty folder on the cache's file system.
func (c *Cache) Add(name, version, arch string, fill func(dir string) error) (Asset, error) {
	if err := checkWords(name, version, arch); err != nil {
		return Asset{}, err
	}
	a, err := c.add(Asset{Name: name, Version: version, Arch: arch}, fill)
	if err != nil {
		return Asset{}, fmt.Errorf("adding %s %s to the cache: %w", name, version, err)
	}
	return a, c.record(a)
}

// programRecord spares AddProgram from hashing a file that has not changed.
type programRecord struct {
	Size     int64 `json:"size"`
	Modified int64 `json:"modified"`
	Asset    Asset `json:"asset"`
}

// AddProgram copies one of prusik's own binaries into the cache, as Path/name.
// The asset's SHA256 is that of the file.
func (c *Cache) AddProgram(name, path string) (Asset, error) {
	a, err := c.addProgram(name, path)
	if err != nil {
		return Asset{}, fmt.Errorf("adding %s to the cache: %w", name, err)
	}
	return a, nil
}

func (c *Cache) addProgram(name, path string) (Asset, error) {
	if err := checkWords(name); err != nil {
		return Asset{}, err
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return Asset{}, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return Asset{}, err
	}
	file := filepath.Join(c.Dir, "programs", name, fmt.Sprintf("%x.json", sha256.Sum256([]byte(path))))
	size, modified := info.Size(), info.ModTime().UnixNano()
	var known programRecord
	if readRecord(file, &known) && known.Size == size && known.Modified == modified && c.has(known.Asset) {
		return known.Asset, nil
	}
	a, err := c.add(Asset{Name: name}, func(dir string) error {
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		return errors.Join(unpack(Asset{Name: name}, f, dir), f.Close())
	})
	if err != nil {
		return Asset{}, err
	}
	return a, writeRecord(file, programRecord{Size: size, Modified: modified, Asset: a})
}

func (c *Cache) add(a Asset, fill func(dir string) error) (Asset, error) {
	err := c.stage(context.Background(), a.Name, func(dir string) (err error) {
		if err := fill(dir); err != nil {
			return err
		}
		if a.SHA256, err = hashTree(os.DirFS(dir), a.Name); err != nil {
			return err
		}
		return c.publish(a, dir)
	})
	return a, err
}

// hashTree hashes what sha256sum would print for every file. A lone program keeps its own
// hash, as it would have upstream.
func hashTree(tree fs.FS, program string) (string, error) {
	if entries, _ := fs.ReadDir(tree, "."); len(entries) == 1 && entries[0].Name() == program {
		return hashFile(tree, program)
	}
	listing := sha256.New()
	err := fs.WalkDir(tree, ".", func(name string, e fs.DirEntry, err error) error {
		if err != nil || e.IsDir() {
			return err
		}
		hash, err := hashFile(tree, name)
		listing.Write([]byte(hash + "  " + name + "\n"))
		return err
	})
	return hex.EncodeToString(listing.Sum(nil)), err
}

func hashFile(tree fs.FS, name string) (string, error) {
	f, err := tree.Open(name)
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	_, err = io.Copy(hash, f)
	return hex.EncodeToString(hash.Sum(nil)), errors.Join(err, f.Close())
}
