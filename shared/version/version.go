// Package version tells which release a binary was built from.
package version

import (
	"runtime/debug"
	"strings"
)

// unknown is the version of a build that knows neither its module version nor its commit.
const unknown = "0.0.0-devel"

// linked is set by the Makefile, through the linker's -X flag.
var linked string

// String returns the version as X.Y.Z, without a leading "v". An untagged
// commit has a Go pseudo-version.
func String() string {
	var module string
	if info, found := debug.ReadBuildInfo(); found {
		module = info.Main.Version
	}
	return choose(linked, module)
}

func choose(linked, module string) string {
	if linked != "" {
		return strings.TrimPrefix(linked, "v")
	}
	// The go command writes "(devel)" when it has no version to give.
	if number, known := strings.CutPrefix(module, "v"); known {
		return number
	}
	return unknown
}
