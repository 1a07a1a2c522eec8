//go:build !amd64

package nvptx

func copyPastCache(to, from []byte) int { return copy(to, from) }
