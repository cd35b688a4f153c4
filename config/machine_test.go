package config

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
)

func TestTheLimitOfAControlGroupIsTheLeastOnItsPath(t *testing.T) {
	const self, v2, v1 = "proc/self/cgroup", "sys/fs/cgroup/", "sys/fs/cgroup/memory/"
	for name, c := range map[string]struct {
		files map[string]string
		want  int64
	}{
		"no control groups": {nil, 0},
		"v2 with no limit":  {map[string]string{self: "0::/\n", v2 + "memory.max": "max\n"}, 0},
		"v2 in a container": {map[string]string{self: "0::/\n", v2 + "memory.max": "1000\n"}, 1000},
		"v2 under a parent": {map[string]string{self: "0::/a/b/c\n", v2 + "a/memory.max": "700\n", v2 + "a/b/memory.max": "900\n", v2 + "a/b/c/memory.max": "max\n"}, 700},
		"v1 on the host":    {map[string]string{self: "5:cpu:/x\n4:memory:/a\n0::/\n", v1 + "a/memory.limit_in_bytes": "500\n", v1 + "memory.limit_in_bytes": "9223372036854771712\n"}, 500},
		"v1 in a container": {map[string]string{self: "4:cpu,memory:/docker/1f\n", v1 + "memory.limit_in_bytes": "300\n"}, 300},
		"other lines":       {map[string]string{self: "what\n3:pids:/\n", v2 + "memory.max": "1\n"}, 0},
	} {
		root := fstest.MapFS{}
		for path, text := range c.files {
			root[path] = &fstest.MapFile{Data: []byte(text)}
		}
		assert.Equal(t, c.want, cgroupLimit(root), name)
	}
}

func TestTheDefaultMemoryLimitFollowsTheContainer(t *testing.T) {
	for _, c := range []struct{ container, machine, want int64 }{
		{768 * mb, 16 * gb, 512 * mb},
		{768 * mb, 0, 512 * mb},
		{0, 16 * gb, 8 * gb},
		{9223372036854771712, 16 * gb, 8 * gb},
		{32 * mb, 16 * gb, 64 * mb},
		{0, 0, 2 * gb},
	} {
		assert.Equal(t, c.want, defaultMemoryLimit(c.container, c.machine), "%+v", c)
	}
}
