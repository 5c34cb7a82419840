//go:build !amd64 || purego

package csv

func specialMask(block *[stride]byte, delimiter byte) uint64 { return portableMask(block, delimiter) }
