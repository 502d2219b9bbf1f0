package memory

import (
	"testing"
	"testing/fstest"
)

func TestContainerLimits(t *testing.T) {
	const machine = 1000 << 10
	for name, c := range map[string]struct {
		files map[string]string
		want  int64
	}{
		"no groups": {nil, machine},
		"no limit":  {map[string]string{"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": "max\n"}, machine},
		"the page cache is free": {map[string]string{
			"proc/self/cgroup":             "0::/\n",
			"sys/fs/cgroup/memory.max":     "5000\n",
			"sys/fs/cgroup/memory.current": "4000\n",
			"sys/fs/cgroup/memory.stat":    "anon 3700\ninactive_file 100\nactive_file 200\n",
		}, 1300},
		"a parent is tighter": {map[string]string{
			"proc/self/cgroup":               "0::/a/b\n",
			"sys/fs/cgroup/a/b/memory.max":   "9000\n",
			"sys/fs/cgroup/a/memory.max":     "8000\n",
			"sys/fs/cgroup/a/memory.current": "7500\n",
		}, 500},
		"over the limit": {map[string]string{
			"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": "10\n", "sys/fs/cgroup/memory.current": "20\n",
		}, 0},
		"version 1, mounted as the root": {map[string]string{
			"proc/self/cgroup":                           "5:cpu:/docker/x\n4:memory,hugetlb:/docker/x\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes": "3000\n",
			"sys/fs/cgroup/memory/memory.usage_in_bytes": "1000\n",
			"sys/fs/cgroup/memory/memory.stat":           "active_file 1\ntotal_active_file 50\n",
		}, 2050},
		"version 1 without a limit": {map[string]string{
			"proc/self/cgroup": "4:memory:/\n", "sys/fs/cgroup/memory/memory.limit_in_bytes": "9223372036854771712\n",
		}, machine},
	} {
		root := fstest.MapFS{"proc/meminfo": {Data: []byte("MemTotal:  9999 kB\nMemAvailable:    1000 kB\n")}}
		for path, text := range c.files {
			root[path] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := availableUnder(root); got != c.want {
			t.Errorf("%s: %d bytes are available, want %d", name, got, c.want)
		}
	}
	if got := availableUnder(fstest.MapFS{}); got != assumed {
		t.Errorf("without /proc: %d bytes are available", got)
	}
}
