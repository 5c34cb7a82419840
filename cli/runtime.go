package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// headroom is the least garbage between two collections. A step keeps only a few
// chunks alive, so the collector would otherwise run after every few.
const headroom = 10 << 20

// paceCollector lets the heap grow by headroom, or by half if that is more,
// unless GOGC says otherwise.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	const smallest = 4 << 20 // the heap that the runtime takes any smaller one for
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/globals:bytes"}}
	var pace func(struct{})
	pace = func(struct{}) {
		metrics.Read(sample)
		debug.SetGCPercent(int(max(100*headroom/max(sample[0].Value.Uint64()+sample[1].Value.Uint64(), smallest), 50)))
		runtime.AddCleanup(new([64]byte), pace, struct{}{}) // runs after the next collection
	}
	pace(struct{}{})
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
