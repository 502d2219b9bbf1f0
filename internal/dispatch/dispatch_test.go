package dispatch

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/mercer-go/mercer/internal/compute"
)

// fake is a backend that can only be chosen.
type fake struct {
	compute.Backend
	name     string
	slowdown float64 // of float64
}

func (f fake) Name() string                { return f.name }
func (f fake) DeviceMemory() (int64, bool) { return 16e9, f.name == "cuda" }

func (f fake) Peak(p compute.Precision) float64 {
	if p == compute.Float64 {
		return 4e12 / f.slowdown
	}
	return 4e12
}

func working(name string, slowdown float64) entry {
	return entry{name, func(int) (compute.Backend, error) { return fake{name: name, slowdown: slowdown}, nil }}
}

func failing(name, reason string) entry {
	return entry{name, func(int) (compute.Backend, error) { return nil, errors.New(reason) }}
}

func withGPU(gpu entry) machine {
	return machine{
		gpu:     gpu,
		simd:    []entry{failing("avx512", "no AVX-512"), working("avx2", 2), failing("neon", "not arm64")},
		generic: working("generic", 2),
	}
}

func TestAuto(t *testing.T) {
	server, desktop := working("cuda", 2), working("cuda", 64)
	untouched := entry{"cuda", func(int) (compute.Backend, error) { panic("a small job opened the GPU") }}
	for _, c := range []struct {
		gpu       entry
		job       Job
		want, why string // why the other of cuda and avx2 was passed over
	}{
		{untouched, Job{}, "avx2", "before a GPU could be opened"},
		{untouched, Job{Flops: 1e10}, "avx2", "before a GPU could be opened"},
		{server, Job{Flops: 1e13}, "cuda", "the GPU should be faster"},
		{server, Job{Flops: 3.6e10}, "avx2", "estimated at 1.04 s on the GPU and 1.03 s on the CPU"},
		{server, Job{Flops: 1e13, Bytes: 20e9}, "avx2", "needs 20 GB and the device has 16 GB free"},
		{desktop, Job{Flops: 1e13}, "avx2", "estimated at"},
		{desktop, Job{Flops: 1e13, Precision: compute.Float32}, "cuda", "the GPU should be faster"},
		{failing("cuda", "no NVIDIA driver"), Job{Flops: 1e13}, "avx2", "no NVIDIA driver"},
	} {
		c.job.Threads = 1
		got, err := withGPU(c.gpu).choose("auto", c.job)
		explains := func(r Refusal) bool { return r.Name != c.want && strings.Contains(r.Reason, c.why) }
		if err != nil || got.Backend.Name() != c.want || !slices.ContainsFunc(got.PassedOver, explains) {
			t.Errorf("%+v: got %+v, error %v, want %s and %q", c.job, got, err, c.want, c.why)
		}
	}
}

func TestNamesNeverFallBack(t *testing.T) {
	m := withGPU(failing("cuda", "no NVIDIA driver"))
	for name, want := range map[string]string{"simd": "avx2", "avx2": "avx2", "generic": "generic"} {
		if got, err := m.choose(name, Job{Flops: 1e15}); err != nil || got.Backend.Name() != want {
			t.Errorf("%s: got %+v, error %v", name, got, err)
		}
	}
	m.simd[1] = failing("avx2", "no AVX2")
	for name, want := range map[string]string{
		"cuda": "backend cuda is not available: no NVIDIA driver",
		"neon": "backend neon is not available: not arm64",
		"simd": "avx512: no AVX-512; avx2: no AVX2; neon: not arm64",
		"tpu":  "use one of auto, simd, cuda, avx512, avx2, neon, generic",
	} {
		if _, err := m.choose(name, Job{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
	if got, err := m.choose("auto", Job{}); err != nil || got.Backend.Name() != "generic" {
		t.Errorf("auto without SIMD: got %+v, error %v", got, err)
	}
}

func TestBadRequests(t *testing.T) {
	t.Setenv(Variable, "tpu")
	for want, job := range map[string]Job{
		`MERCER_BACKEND: unknown backend "tpu"`: {},
		"thread count -1":                       {Threads: -1},
		"unknown precision 7":                   {Precision: 7},
	} {
		if _, err := Open("", job); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// With the real backends: a huge job goes to the GPU if one opens, and otherwise
// to the CPU with the reason that asking for the GPU by name gives.
func TestFallBackOnThisMachine(t *testing.T) {
	t.Setenv(Variable, "tpu") // which a name overrides
	for _, device := range []string{"", "999"} {
		t.Setenv("MERCER_DEVICE", device)
		auto, err := Choose("auto", Job{Flops: 1e18, Precision: compute.Float32, Threads: 1})
		if err != nil {
			t.Fatal(err)
		}
		_, byName := Open("cuda", Job{})
		switch reason := Probe("cuda"); {
		case reason == nil:
			if device != "" || byName != nil || auto.Backend.Name() != "cuda" {
				t.Errorf("GPU %q opens: auto took %s, and by name the error is %v", device, auto.Backend.Name(), byName)
			}
		case byName == nil || !strings.Contains(byName.Error(), reason.Error()):
			t.Errorf("got %v, want %v", byName, reason)
		case auto.Backend.Name() == "cuda" || !slices.Contains(auto.PassedOver, Refusal{"cuda", reason.Error()}):
			t.Errorf("got %+v, want the CPU because %v", auto, reason)
		}
	}
}
