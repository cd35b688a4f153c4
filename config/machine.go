package config

// defaultMemoryLimit leaves a third of a container's memory for peaks and the page
// cache, and half of a machine's, which has other work. A size of 0 is not known.
func defaultMemoryLimit(container, machine int64) int64 {
	limit := machine / 2
	if container > 0 && (container < machine || machine == 0) {
		limit = container / 3 * 2
	} else if machine == 0 {
		limit = 2 * gb
	}
	return min(max(limit/mb*mb, leastMemory), mostMemory)
}
