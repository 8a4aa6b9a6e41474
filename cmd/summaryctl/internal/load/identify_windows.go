package load

import (
	"os"
	"syscall"
)

func identify(file *os.File, _ os.FileInfo) systemID {
	var system syscall.ByHandleFileInformation
	if syscall.GetFileInformationByHandle(syscall.Handle(file.Fd()), &system) != nil {
		return systemID{}
	}
	return systemID{
		device: uint64(system.VolumeSerialNumber),
		inode:  uint64(system.FileIndexHigh)<<32 | uint64(system.FileIndexLow),
		born:   system.CreationTime.Nanoseconds(),
	}
}
