//go:build unix && !linux

package host

func cpuTime(int) uint64 { return 0 }
