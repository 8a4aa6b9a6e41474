package load

import (
	"os"
	"syscall"
)

func identify(_ *os.File, info os.FileInfo) systemID {
	system := info.Sys().(*syscall.Stat_t)
	return systemID{device: uint64(system.Dev), inode: system.Ino, born: system.Birthtimespec.Nano()}
}
