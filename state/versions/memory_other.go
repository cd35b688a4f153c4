//go:build !linux

package versions

func adviseHugePages([]byte) {}
