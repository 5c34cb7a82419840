package cli

import "runtime/debug"

// ballastBytes raises the garbage collector's goal. A step keeps only a few
// chunks alive, so it would otherwise run after every few. Being untouched, the
// ballast itself takes no memory.
const ballastBytes = 14 << 20

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
