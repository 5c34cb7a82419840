package host

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
)

// cpuTime returns the clock ticks that a process has worked, or 0 if unknown.
func cpuTime(pid int) (ticks uint64) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	const user, system = 11, 12 // fields after the name, which may hold anything
	if fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:]); len(fields) > system {
		for _, field := range fields[user : system+1] {
			n, _ := strconv.ParseUint(string(field), 10, 64)
			ticks += n
		}
	}
	return ticks
}
