package nvptx

import "unsafe"

// copyPastCache is copy with stores that neither read the destination first nor leave it in the cache.
func copyPastCache(to, from []byte) int {
	head := copy(to[:min(len(to), int(-uintptr(unsafe.Pointer(unsafe.SliceData(to)))%cacheLine))], from)
	lines := (len(to) - head) / cacheLine
	if lines > 0 {
		streamLines(&to[head], &from[head:len(to)][0], lines)
	}
	done := head + lines*cacheLine
	return done + copy(to[done:], from[done:])
}

//go:noescape
func streamLines(to, from *byte, lines int)
