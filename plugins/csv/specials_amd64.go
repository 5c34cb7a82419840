//go:build !purego

package csv

// specialMask is [portableMask] in SSE2, which every amd64 processor has.
//
//go:noescape
func specialMask(block *[stride]byte, delimiter byte) uint64
