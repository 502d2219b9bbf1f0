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
		"throttled below the limit": {map[string]string{
			"proc/self/cgroup":             "0::/\n",
			"sys/fs/cgroup/memory.max":     "9000\n",
			"sys/fs/cgroup/memory.high":    "5000\n",
			"sys/fs/cgroup/memory.current": "1000\n",
		}, 4000},
		"only a parent throttles": {map[string]string{
			"proc/self/cgroup":              "0::/a/b\n",
			"sys/fs/cgroup/a/b/memory.max":  "9000\n",
			"sys/fs/cgroup/a/b/memory.high": "max\n",
			"sys/fs/cgroup/a/memory.max":    "max\n",
			"sys/fs/cgroup/a/memory.high":   "7000\n",
		}, 7000},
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

func TestRoomUnderAProcessLimit(t *testing.T) {
	const mib, status = 1 << 20, "VmPeak:\t 9999999 kB\nVmSize:\t 1024000 kB\nVmData:\t  102400 kB\nThreads:\t6\n"
	addressSpace, dataSegment := processLimits[0], processLimits[1]
	for name, c := range map[string]struct{ got, want int64 }{
		"less an arena and two stacks":  {addressSpace.room(1400*mib, status, 2, 0), 310 * mib},
		"more cores start more threads": {addressSpace.room(1400*mib, status, 22, 0), 155 * mib},
		"only writable memory":          {dataSegment.room(440*mib, status, 2, 0), 310 * mib},
		"a heap that was once large":    {addressSpace.room(1000*mib, status, 2, 400*mib), 100 * mib},
		"a small job always runs":       {addressSpace.room(1000*mib, status, 2, 0), 8 * mib},
	} {
		if c.got != c.want {
			t.Errorf("%s: %d bytes are available, want %d", name, c.got, c.want)
		}
	}
}
