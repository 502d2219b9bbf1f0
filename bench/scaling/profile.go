package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"path"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/mercer-go/mercer/internal/parallel"
)

// writeProfile lists where a job spends most of its modelled time: in its outermost loops, and in the serial stretches before them.
func writeProfile(w io.Writer, trace parallel.Trace, threads int) {
	const lines = 10
	spent, worked := map[string]time.Duration{}, map[string]time.Duration{}
	add := func(what string, part parallel.Trace) {
		spent[what], worked[what] = spent[what]+replay(part, threads), worked[what]+work(part)
	}
	for _, step := range trace {
		if step.Loop == nil {
			add("other serial work", parallel.Trace{{Work: step.Work}})
			continue
		}
		name := caller(step.Loop)
		add("serial work before "+name, parallel.Trace{{Work: step.Work}})
		add(name, parallel.Trace{{Loop: step.Loop}})
	}
	names := slices.SortedFunc(maps.Keys(spent), func(a, b string) int { return cmp.Compare(spent[b], spent[a]) })
	for _, name := range names[:min(lines, len(names))] {
		fmt.Fprintf(w, "\n    %7.1f ms %5.1f×  %s", spent[name].Seconds()*1e3, worked[name].Seconds()/spent[name].Seconds(), name)
	}
}

// caller names the first two functions on a loop's stack that are not about threads.
func caller(l *parallel.Loop) string {
	var names []string
	frames := runtime.CallersFrames(l.Callers[:])
	for more := true; more && len(names) < 2; {
		var frame runtime.Frame
		if frame, more = frames.Next(); !strings.Contains(frame.File, "/parallel") {
			names = append(names, fmt.Sprintf("%s:%d", path.Base(frame.File), frame.Line))
		}
	}
	return strings.Join(names, " from ")
}
