package workload

import (
	"runtime/debug"
	"sync"
	"time"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/dispatch"
	"github.com/mercer-go/mercer/internal/tool/results"
)

// Machine measures this machine's limits, each when it is first needed.
// The zero value is ready for use.
type Machine struct {
	peaks      map[processor]float64
	bandwidths map[int]float64 // by threads
}

type processor struct {
	backend   string
	precision accel.Precision
	threads   int
}

// Rate adds to a job's sample the shares of the limits that its throughputs reach. All
// work on the CPU is held to the peak of the fastest CPU backend.
func (m *Machine) Rate(s results.Sample) error {
	if m.peaks == nil {
		m.peaks, m.bandwidths = map[processor]float64{}, map[int]float64{}
	}
	onGPU := s.Backend == string(accel.CUDA)
	if flops, ok := s.Metrics[results.Flops]; ok {
		on := processor{backend: string(accel.Auto), threads: s.Threads}
		if err := on.precision.UnmarshalText([]byte(s.Setting("precision"))); err != nil {
			return err
		}
		if onGPU {
			on.backend = string(accel.CUDA)
		}
		peak, err := m.peak(on)
		if err != nil {
			return err
		}
		if peak > 0 {
			s.Metrics[results.OfPeak] = 100 * flops / peak
		}
	}
	if bytes, ok := s.Metrics[results.Bytes]; ok && !onGPU {
		if m.bandwidths[s.Threads] == 0 {
			m.bandwidths[s.Threads] = writeBandwidth(s.Threads)
		}
		s.Metrics[results.OfBandwidth] = 100 * bytes / m.bandwidths[s.Threads]
	}
	return nil
}

// rated is a backend that knows or measures its peak rate, in flop/s.
type rated interface {
	Peak(p compute.Precision) float64
}

// peak returns the flop/s of a processor's multiply-adds, or 0 if it does not know them.
func (m *Machine) peak(on processor) (float64, error) {
	if _, ok := m.peaks[on]; !ok {
		backend, err := dispatch.Open(on.backend, on.threads)
		if err != nil {
			return 0, err
		}
		if rated, ok := backend.(rated); ok {
			m.peaks[on] = rated.Peak(compute.Precision(on.precision))
		}
	}
	return m.peaks[on], nil
}

// writeBandwidth returns the best rate, in bytes a second, at which some threads
// clear more memory than the caches hold.
func writeBandwidth(threads int) float64 {
	const size, passes = 256 << 20, 4
	defer debug.FreeOSMemory() // so that the buffer is in no sample's peak
	buffer, share := make([]byte, size), size/threads
	var best float64
	for range passes {
		start := time.Now()
		var group sync.WaitGroup
		for t := range threads {
			group.Go(func() { clear(buffer[t*share:][:share]) })
		}
		group.Wait()
		best = max(best, size/time.Since(start).Seconds())
	}
	return best
}
