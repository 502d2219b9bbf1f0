package job

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/dispatch"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

const (
	mib, gib     = 1 << 20, 1 << 30
	wide, narrow = compute.Float64, compute.Float32
)

// madeUp is a backend that can only be chosen.
type madeUp struct {
	compute.Backend
	name       string
	traits     compute.Traits
	limits     compute.Limits
	unprepared error
}

func (m madeUp) Name() string           { return m.name }
func (m madeUp) Traits() compute.Traits { return m.traits }

func (m madeUp) Prepare(compute.Work, compute.Precision) error { return m.unprepared }
func (m madeUp) Traffic() compute.Traffic                      { return compute.Traffic{} }

func (m madeUp) Within(l compute.Limits) compute.Backend {
	m.limits = l
	return m
}

func scratchOf(bytes float64) func(compute.Work, int, compute.Precision) float64 {
	return func(compute.Work, int, compute.Precision) float64 { return bytes }
}

// cpu does 50 Gflop/s on each thread in float64, with 8 MiB of scratch.
func cpu(threads int) madeUp {
	rates := compute.Rates{Flops: [2]float64{50e9, 100e9}, Bandwidth: 10e9, ProfileFlops: 50}
	return madeUp{name: "cpu", traits: compute.Traits{Rates: rates, Threads: threads, Scratch: scratchOf(8 * mib)}}
}

// gpu does 5 Tflop/s in float32, and takes a second to start.
func gpu(float64Slowdown float64, free int64) *dispatch.Entry {
	rates := compute.Rates{Flops: [2]float64{5e12 / float64Slowdown, 5e12}, Bandwidth: 1e12, ProfileFlops: 150, RoundTrip: 1e-3}
	traits := compute.Traits{Rates: rates, Threads: 2, Device: true, Free: free, Scratch: scratchOf(128 * mib)}
	return &dispatch.Entry{
		Name: "gpu", StartSeconds: 1,
		Preview: func(int) (compute.Traits, error) { return traits, nil },
		Open:    func(int) (compute.Backend, error) { return madeUp{name: "gpu", traits: traits}, nil },
	}
}

// onceOpen returns a GPU that previews as e does, and then turns out otherwise.
func onceOpen(e dispatch.Entry, change func(*madeUp)) *dispatch.Entry {
	traits, _ := e.Preview(0)
	e.Open = func(int) (compute.Backend, error) {
		opened := madeUp{name: "gpu", traits: traits}
		change(&opened)
		return opened, nil
	}
	return &e
}

func start(host madeUp, other *dispatch.Entry, budget float64, d Data, methods ...Method) (*Job, error) {
	offer := dispatch.Choice{Backend: host, Reason: "it was offered", Alternative: other}
	return Input{Data: d}.choose(offer, budget, Task{Methods: methods, What: "the fit", Remedy: "shrink it"})
}

func TestChoiceOfBackendAndMethod(t *testing.T) {
	server, consumer := gpu(2, 80*gib), gpu(64, 8*gib)
	untouched := &dispatch.Entry{Name: "gpu", StartSeconds: 1} // whose functions are nil
	absent := &dispatch.Entry{Name: "gpu", StartSeconds: 1, Preview: func(int) (compute.Traits, error) { return compute.Traits{}, errors.New("no driver") }}
	unopened := onceOpen(*consumer, func(*madeUp) { panic("a GPU that loses was opened") })
	busy := onceOpen(*server, func(m *madeUp) { m.traits.Free = gib })
	failed := onceOpen(*server, func(m *madeUp) { m.traits.Free, m.traits.Failure = 0, errors.New("it fell off the bus") })
	bare := onceOpen(*server, func(m *madeUp) { m.unprepared = errors.New("no cuBLAS") })
	factor := func(p compute.Precision, flops, bytes float64) Method {
		return Method{Name: "a factor", Precision: p, Cost: Cost{Flops: flops}, Bytes: bytes}
	}
	iterate := Method{Name: "cg", Precision: narrow, Cost: Cost{Flops: 1e13}, Bytes: gib}
	poorer := iterate
	poorer.LastResort = true
	for name, c := range map[string]struct {
		threads int
		gpu     *dispatch.Entry
		data    Data
		methods []Method
		backend string
		chosen  int
		reason  string
	}{
		"a small job":                    {2, untouched, Data{}, []Method{factor(wide, 9e10, 0)}, "cpu", 0, "cpu, since it was offered"},
		"no driver":                      {2, absent, Data{}, []Method{factor(wide, 1e13, 0)}, "cpu", 0, "not gpu: no driver"},
		"a server GPU":                   {2, server, Data{}, []Method{factor(wide, 1e13, 0)}, "gpu", 0, "5 s on the GPU and 100 s on the CPU"},
		"a consumer GPU in float64":      {2, unopened, Data{}, []Method{factor(wide, 1e13, 0)}, "cpu", 0, "129 s on the GPU and 100 s on the CPU"},
		"a consumer GPU in float32":      {2, consumer, Data{}, []Method{factor(narrow, 1e13, 0)}, "gpu", 0, "3 s on the GPU and 50 s on the CPU"},
		"float32 with checks":            {2, unopened, Data{}, []Method{{Narrow: Cost{Flops: 1e13}, Wide: Cost{Flops: 1e13}}}, "cpu", 0, "131 s on the GPU and 150 s on the CPU"},
		"a GPU that others fill":         {2, busy, Data{}, []Method{factor(wide, 1e13, 2*gib)}, "cpu", 0, "the budget is 819 MiB"},
		"a GPU that has failed":          {2, failed, Data{}, []Method{factor(wide, 1e13, gib)}, "cpu", 0, "not gpu: it fell off the bus"},
		"a GPU without libraries":        {2, bare, Data{}, []Method{factor(wide, 1e13, 0)}, "cpu", 0, "not gpu: no cuBLAS"},
		"64 cores":                       {64, server, Data{}, []Method{factor(wide, 1e13, 0)}, "cpu", 0, "5 s on the GPU and 3.12 s on the CPU"},
		"too large for the GPU":          {2, consumer, Data{}, []Method{factor(narrow, 1e13, 20*gib)}, "cpu", 0, "needs 20.1 GiB and the budget is 6.4 GiB"},
		"too large for the host":         {2, server, Data{}, []Method{factor(wide, 1e9, 40*gib)}, "gpu", 0, "beyond the CPU"},
		"a leaner method there":          {2, consumer, Data{}, []Method{factor(narrow, 1e13, 20*gib), iterate}, "gpu", 1, "a factor needs 20.1 GiB"},
		"a leaner one that gains little": {8, consumer, Data{}, []Method{factor(narrow, 1e13, 20*gib), iterate}, "cpu", 0, "3 s on the GPU and 12.5 s on the CPU, which has room for a factor"},
		"a poorer method there":          {2, consumer, Data{}, []Method{factor(narrow, 1e13, 20*gib), poorer}, "cpu", 0, "no room for a factor"},
		"a poorer method here":           {2, server, Data{}, []Method{factor(wide, 1e16, 40*gib), poorer}, "gpu", 0, "only it has room for a factor"},
		"many round trips":               {2, server, Data{}, []Method{{Cost: Cost{Flops: 1e12, RoundTrips: 1e5}}}, "cpu", 0, "101 s on the GPU"},
		"a kernel in Go":                 {2, server, Data{onHost: true}, []Method{{Cost: Cost{Entries: 1e9}}}, "cpu", 0, "103 s on the GPU and 100 s"},
		"a model to copy":                {2, consumer, Data{}, []Method{{Precision: narrow, Cost: Cost{Flops: 1e13}, CopyBytes: 50 * gib}}, "cpu", 0, "needs 50 GiB"},
	} {
		j, err := start(cpu(c.threads), c.gpu, 32*gib, c.data, c.methods...)
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if j.Backend.Name() != c.backend || j.Chosen != c.chosen || j.Precision() != c.methods[c.chosen].Precision || !strings.Contains(j.Reason(), c.reason) {
			t.Errorf("%s: method %d in %v (%s), want method %d on %s and %q", name, j.Chosen, j.Precision(), j.Reason(), c.chosen, c.backend, c.reason)
		}
	}
}

func TestRefusalNamesTheLeanestMethod(t *testing.T) {
	slow := Method{Name: "cg", Cost: Cost{Flops: 36e14}, Patience: time.Hour}
	_, err := start(cpu(2), nil, gib, Data{}, Method{Bytes: 8 * gib}, Method{Bytes: gib, HostBytes: gib}, slow)
	const want = "not enough memory: the fit needs 2.01 GiB and the budget is 1 GiB: shrink it, or cg, which fits but would take some 10 hours"
	if !errors.Is(err, compute.ErrMemory) || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

// Whatever the method leaves, it and the scratch of all threads together keep to 1 GiB.
func TestBudgetCountsTheScratchOfEveryThread(t *testing.T) {
	for _, c := range []struct {
		bytes, extra float64
		threads      int
	}{{24 * mib, 100 * mib, 64}, {24 * mib, math.Inf(1), 32}, {768 * mib, 0, 32}, {768 * mib, gib, 8}, {1016 * mib, 0, 1}} {
		m := Method{Bytes: c.bytes, ExtraBytes: c.extra}
		many, err := start(cpu(64), nil, gib, Data{}, m)
		if err != nil {
			t.Fatal(err)
		}
		threads := many.Backend.(madeUp).limits.Team.Size()
		if used := min(many.Budget(), c.bytes+c.extra) + float64(threads)*8*mib; threads != c.threads || used > gib || many.Budget() < c.bytes {
			t.Errorf("%+v: %d threads, and %v bytes for the method", c, threads, many.Budget())
		}
		if strings.Contains(many.Reason(), "of 64 threads") != (threads < 64) {
			t.Errorf("%+v: the reason is %q", c, many.Reason())
		}
		work := Cost{Entries: 1e6, Flops: 1e9, Traffic: 1e9}
		if one, _ := start(cpu(1), nil, gib, Data{}, m); one.Budget() != many.Budget() || one.Seconds(wide, work) != many.Seconds(wide, work) {
			t.Errorf("%+v: what steers the method depends on the threads", c)
		}
	}
}

func TestPrecisionOnlyWidens(t *testing.T) {
	j, _ := start(cpu(2), nil, gib, Data{}, Method{Precision: narrow})
	fork := j.Fork()
	if j.Protect("a sum", Sensitivity{Gain: 1 << 14, Allowed: 1e-3}); j.Precision() != narrow {
		t.Error("an error of 2⁻¹⁰ was not allowed")
	}
	j.Protect("a difference", Sensitivity{Gain: 1 << 15, Allowed: 1e-3})
	j.Protect("a sum", Sensitivity{Gain: 1, Allowed: 1})
	if j.Precision() != wide || !strings.HasSuffix(j.Reason(), "; float64, since float32 would blur a difference") || fork.Precision() != narrow {
		t.Errorf("%v (%s), and the fork has %v", j.Precision(), j.Reason(), fork.Precision())
	}
	if (Sensitivity{Gain: math.NaN(), Allowed: 1}).Precision() != wide {
		t.Error("an unknown gain allows float32")
	}
}

func TestReconsideringKeepsTheBackend(t *testing.T) {
	j, _ := start(cpu(2), gpu(64, 8*gib), 32*gib, Data{}, Method{Precision: narrow, Cost: Cost{Flops: 1e13}})
	err := j.Reconsider(Task{Methods: []Method{{Name: "a factor", Bytes: 7 * gib}, {Cost: Cost{Flops: 1e13}}}})
	if err != nil || j.Backend.Name() != "gpu" || j.Chosen != 1 || j.Precision() != wide || !strings.Contains(j.Reason(), "on the CPU; a factor needs 7.12 GiB") {
		t.Errorf("method %d in %v (%s), error %v", j.Chosen, j.Precision(), j.Reason(), err)
	}
	if err := j.Reconsider(Task{Methods: []Method{{}}}); err != nil || strings.Contains(j.Reason(), "needs") {
		t.Errorf("a reason outlived its choice: %s (error %v)", j.Reason(), err)
	}
}

func TestBadRequests(t *testing.T) {
	t.Setenv(dispatch.Variable, "tpu")
	for want, r := range map[string]Request{
		`MERCER_BACKEND: unknown backend "tpu"`: {},
		"thread count -1":                       {Threads: -1},
		"unknown precision 7":                   {Precision: 7},
		"memory budget is -1":                   {Memory: -1},
	} {
		if _, err := (Input{Request: r}).Start(Task{Methods: []Method{{}}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTheBudgetReachesEmbeddingsAndBackends(t *testing.T) {
	r, pyramid := Request{Backend: "generic", Memory: 8 * mib}, kernels.Pyramid{Width: 8, Height: 8, Levels: 4, Bins: 16}
	for n, fits := range map[int]bool{300: true, 400: false} { // a histogram has 1,360 bins
		if _, err := r.Bind(t.Context(), kernels.Sum{pyramid, pyramid}, points.NewDense(n, 64)); (err == nil) != fits || !fits && !errors.Is(err, compute.ErrMemory) {
			t.Errorf("%d images: error %v", n, err)
		}
	}
	j, err := (Input{Request: r}).Start(Task{Methods: []Method{{}}})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := j.Backend.NewMatrix(1100, 1000, wide); !errors.Is(err, compute.ErrMemory) {
		t.Errorf("a matrix larger than the budget gives error %v", err)
	}
}

// With the real backends: a huge job goes to the GPU if one opens, and otherwise
// to the CPU with the reason that asking for the GPU by name gives.
func TestFallBackOnThisMachine(t *testing.T) {
	t.Setenv(dispatch.Variable, "tpu") // which a name overrides
	huge := Task{Methods: []Method{{Cost: Cost{Flops: 1e18}, Work: compute.MatrixWork, Precision: narrow}}}
	for _, device := range []string{"", "999"} {
		t.Setenv("MERCER_DEVICE", device)
		j, err := Input{Request: Request{Backend: "auto", Threads: 1}}.Start(huge)
		if err != nil {
			t.Fatal(err)
		}
		auto := j.Choice()
		_, byName := Input{Request: Request{Backend: "cuda"}}.Start(huge)
		switch reason := dispatch.Probe("cuda"); {
		case reason == nil:
			if device != "" || byName != nil || auto.Backend.Name() != "cuda" {
				t.Errorf("GPU %q opens: auto took %s, and by name the error is %v", device, auto.Backend.Name(), byName)
			}
		case byName == nil || !strings.Contains(byName.Error(), reason.Error()):
			t.Errorf("got %v, want %v", byName, reason)
		case auto.Backend.Name() == "cuda" || !slices.Contains(auto.PassedOver, dispatch.Refusal{Name: "cuda", Reason: reason.Error()}):
			t.Errorf("got %+v, want the CPU because %v", auto, reason)
		}
	}
}

func TestAGivenBudgetThatIsTooSmallDoesNotOpenTheGPU(t *testing.T) {
	untouched := &dispatch.Entry{} // whose functions are nil
	_, err := Input{Request: Request{Memory: mib}}.choose(dispatch.Choice{Backend: cpu(2), Alternative: untouched}, mib, Task{Methods: []Method{{HostBytes: gib}}})
	if !errors.Is(err, compute.ErrMemory) {
		t.Errorf("error %v, want ErrMemory", err)
	}
}

func TestANamedGPUWithoutItsLibrariesIsUnavailable(t *testing.T) {
	traits, _ := gpu(2, 80*gib).Preview(0)
	cause := errors.New("no cuBLAS")
	_, err := start(madeUp{name: "gpu", traits: traits, unprepared: cause}, nil, gib, Data{}, Method{Name: "a factor"})
	if !errors.Is(err, dispatch.ErrUnavailable) || !errors.Is(err, cause) {
		t.Errorf("got %v", err)
	}
}
