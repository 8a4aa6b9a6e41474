//go:build !linux && !darwin && !windows

package load

import "os"

// identify leaves a file to be known by its path, time and rows.
func identify(*os.File, os.FileInfo) systemID { return systemID{} }
