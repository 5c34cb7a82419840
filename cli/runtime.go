package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// heapFloor is the heap up to which garbage may gather. A step keeps only a few
// chunks alive, so by default the collector would run after every few.
const heapFloor = 32 << 20

// tuneCollector lets the heap reach heapFloor or twice what is alive, whichever
// is more, unless GOGC says otherwise.
func tuneCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	var tune func(struct{})
	tune = func(struct{}) {
		metrics.Read(live)
		// The runtime's own floor is 4 MiB at 100%, and scales with the percentage.
		debug.SetGCPercent(max(100, int(100*heapFloor/max(live[0].Value.Uint64(), 4<<20))-100))
		runtime.AddCleanup(new(*byte), tune, struct{}{}) // runs after the next collection
	}
	tune(struct{}{})
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
