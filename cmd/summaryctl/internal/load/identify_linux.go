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
	return id
}
