package load

import (
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func identify(file *os.File, info os.FileInfo) systemID {
	system := info.Sys().(*syscall.Stat_t)
	id := systemID{device: system.Dev, inode: system.Ino}
	var extended unix.Statx_t
	err := unix.Statx(int(file.Fd()), "", unix.AT_EMPTY_PATH, unix.STATX_BTIME, &extended)
	if err == nil && extended.Mask&unix.STATX_BTIME != 0 {
		id.born = time.Unix(extended.Btime.Sec, int64(extended.Btime.Nsec)).UnixNano()
	}
	var volume unix.Statfs_t
	if unix.Fstatfs(int(file.Fd()), &volume) == nil {
		id.generated = volume.Type == unix.PROC_SUPER_MAGIC || volume.Type == unix.SYSFS_MAGIC || volume.Type == unix.CGROUP2_SUPER_MAGIC
	}
	return id
}
