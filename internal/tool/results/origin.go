package results

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"

	"github.com/klauspost/cpuid/v2"
)

// Origin says where results came from.
type Origin struct {
	Machine
	Commit  string `json:"commit"` // ends in "-dirty" if the checkout had changes
	Go      string `json:"go"`
	Tags    string `json:"tags"`    // with the level of the architecture and any GODEBUG, which also choose code
	Threads string `json:"threads"` // GOMAXPROCS
}

// Machine is what two timings must share to be comparable.
type Machine struct {
	OS   string `json:"goos"`
	Arch string `json:"goarch"`
	CPU  string `json:"cpu"`
}

func (m Machine) String() string {
	if m == (Machine{}) {
		return "an unnamed machine"
	}
	return m.CPU + " (" + m.OS + "/" + m.Arch + ")"
}

// Here returns the origin of this program's results. `go run` records the commit only if it is given -buildvcs.
func Here() Origin {
	built := map[string]string{}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, s := range info.Settings {
			built[s.Key] = s.Value
		}
	}
	commit, tags := cmp.Or(built["vcs.revision"], "unknown"), cmp.Or(built["-tags"], "none")
	if built["vcs.modified"] == "true" {
		commit += "-dirty"
	}
	if level := "GO" + strings.ToUpper(runtime.GOARCH); built[level] != "" {
		tags += " " + level + "=" + built[level]
	}
	if settings := os.Getenv("GODEBUG"); settings != "" {
		tags += " GODEBUG=" + settings
	}
	return Origin{
		Machine: Machine{runtime.GOOS, runtime.GOARCH, processor()},
		Commit:  commit, Go: runtime.Version(), Tags: tags, Threads: strconv.Itoa(runtime.GOMAXPROCS(0)),
	}
}

var processorLine = regexp.MustCompile(`(?m)^(?:model name|CPU part)\s*: (.+)`)

// processor names the CPU. Linux knows it where cpuid does not: on arm64, and under the noasm tag.
func processor() string {
	name := cpuid.CPU.BrandName
	info, _ := os.ReadFile("/proc/cpuinfo")
	if match := processorLine.FindSubmatch(info); match != nil {
		name = string(match[1])
	}
	name = cmp.Or(strings.TrimSpace(name), "unknown")
	// A virtual machine may give every generation one name, such as "AMD EPYC".
	if !strings.ContainsAny(name, "0123456789") && cpuid.CPU.Family > 0 {
		name += fmt.Sprintf(", family %d, model %d", cpuid.CPU.Family, cpuid.CPU.Model)
	}
	return name
}

// comment is a field that a file holds as "# key: value".
type comment struct {
	key   string
	value *string
}

// comments returns the fields that differ between the runs that people compare. As
// configuration lines, they would make benchstat put those runs in separate tables.
func (o *Origin) comments() []comment {
	return []comment{{"commit", &o.Commit}, {"go", &o.Go}, {"tags", &o.Tags}, {"threads", &o.Threads}}
}
