package blobtest

import (
	"os"
	"runtime"
	"syscall"
	"testing"
)

// SmallDisk returns a folder on a disk of 1 MiB, and a function that leaves only so many pages of it free.
// The disk is in a mount namespace of the calling thread, so only the test's own goroutine sees it.
func SmallDisk(t *testing.T) (dir string, fill func(spare int)) {
	dir = t.TempDir()
	runtime.LockOSThread() // for good: the namespace ends with the thread
	if err := syscall.Unshare(syscall.CLONE_NEWNS); err != nil {
		t.Skip("a disk of its own needs root: ", err)
	}
	must(t, syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""))
	must(t, syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=1m"))
	t.Cleanup(func() { must(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
	return dir, func(spare int) {
		must(t, os.RemoveAll(dir+"/filler"))
		var disk syscall.Statfs_t
		must(t, syscall.Statfs(dir, &disk))
		must(t, os.WriteFile(dir+"/filler", make([]byte, (int64(disk.Bavail)-int64(spare))*disk.Bsize), 0o600))
	}
}
