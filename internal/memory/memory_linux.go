package memory

import (
	"io/fs"
	"math"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
)

func available() int64 { return availableUnder(os.DirFS("/")) }

// hierarchy names the files of one version of control groups.
type hierarchy struct {
	mount      string
	controller string   // as /proc/self/cgroup lists it
	limits     []string // past any of which the group is killed or throttled
	usage      string
	cache      []string // the keys in memory.stat of the usage that the kernel can reclaim
}

var hierarchies = []hierarchy{
	{"sys/fs/cgroup", "", []string{"memory.max", "memory.high"}, "memory.current", []string{"active_file", "inactive_file"}},
	{"sys/fs/cgroup/memory", "memory", []string{"memory.limit_in_bytes"}, "memory.usage_in_bytes", []string{"total_active_file", "total_inactive_file"}},
}

// availableUnder returns the least room in the machine and in each control
// group above this process.
func availableUnder(root fs.FS) int64 {
	room := int64(assumed)
	if kib, ok := number(read(root, "proc/meminfo"), "MemAvailable:"); ok {
		room = kib << 10
	}
	for line := range strings.Lines(read(root, "proc/self/cgroup")) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3) // id, controllers, group
		for _, h := range hierarchies {
			if len(fields) < 3 || !slices.Contains(strings.Split(fields[1], ","), h.controller) {
				continue
			}
			// A container may mount its own group as the root, so absent ones are passed over.
			for group := path.Clean("/" + fields[2]); ; group = path.Dir(group) {
				if left, ok := h.room(root, path.Join(h.mount, group)); ok {
					room = min(room, left)
				}
				if group == "/" {
					break
				}
			}
		}
	}
	return room
}

// room returns what is left under the least limit of the group in dir, if it has one.
func (h hierarchy) room(root fs.FS, dir string) (int64, bool) {
	limit := int64(math.MaxInt64)
	for _, name := range h.limits {
		if bytes, ok := number(read(root, path.Join(dir, name)), ""); ok {
			limit = min(limit, bytes)
		}
	}
	if limit == math.MaxInt64 {
		return 0, false
	}
	used, _ := number(read(root, path.Join(dir, h.usage)), "")
	stat := read(root, path.Join(dir, "memory.stat"))
	for _, key := range h.cache {
		cached, _ := number(stat, key+" ")
		used -= cached
	}
	return max(limit-max(used, 0), 0), true
}

// read returns a file's text, or "" if it cannot be read.
func read(root fs.FS, name string) string {
	text, _ := fs.ReadFile(root, name)
	return string(text)
}

// number returns the integer after key on the first line that starts with key.
func number(text, key string) (int64, bool) {
	for line := range strings.Lines(text) {
		if rest, ok := strings.CutPrefix(line, key); ok {
			digits, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
			v, err := strconv.ParseInt(digits, 10, 64)
			return v, err == nil
		}
	}
	return 0, false
}
