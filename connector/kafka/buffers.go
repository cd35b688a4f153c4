package kafka

import "github.com/asofdb/asof/connector"

// fitBuffers lowers the sizes that the table does not set itself to a room, unless that is 0.
func (p *properties) fitBuffers(opts connector.Options, room int64) {
	for name, size := range map[string]*int64{"fetch.max.bytes": &p.fetchMax, "buffer.memory": &p.bufferMemory} {
		if _, given := opts[propertyPrefix+name]; !given && room > 0 {
			*size = min(*size, room)
		}
	}
	p.room = room
}

// within returns size, or the room for buffers if that is less.
func (p *properties) within(size int) int {
	if p.room == 0 {
		return size
	}
	return int(min(int64(size), p.room))
}
