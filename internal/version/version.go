// Package version says which build of summaryd this is.
package version

import "runtime/debug"

// String returns the version that Go stamped on the build: a tag, or one made from the commit.
func String() string {
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		return build.Main.Version
	}
	return "(devel)"
}
