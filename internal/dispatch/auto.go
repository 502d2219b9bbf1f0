package dispatch

import (
	"fmt"
	"runtime"

	"github.com/mercer-go/mercer/internal/compute"
)

// The cost model behind "auto". These are estimates: no crossover between CPU
// and GPU has been measured with Mercer's own GPU code.
const (
	// gpuStartSeconds is the upper end of what opening the driver, a context and
	// cuSOLVER is reported to cost on an H200. It is charged to every job, even
	// once the device is open, so that a job's backend does not depend on what
	// ran before it.
	gpuStartSeconds = 1.0
	// gpuEfficiency is the share of a device's peak that a whole job is assumed to get.
	gpuEfficiency = 0.5
	// unratedGPUFlops is the float32 peak assumed for a device that does not state
	// its own: a modest desktop card, whose float64 rate is 1/64 of that.
	unratedGPUFlops = 10e12
	// Sustained float64 flop/s of one core.
	simdCoreFlops    = 35e9
	genericCoreFlops = 4e9
)

// Rated is a device that knows its own peak rate in flop/s.
type Rated interface {
	Peak(p compute.Precision) float64
}

// auto takes the best CPU backend, unless the GPU should finish first.
func (m machine) auto(job Job) (Choice, error) {
	cpu, err := firstUsable(m.cpus(), job.Threads)
	if err != nil {
		return Choice{}, err
	}
	onCPU := job.Flops / cpuFlops(cpu.Backend.Name() == m.generic.name, job)
	stay := func(reason string) (Choice, error) {
		cpu.PassedOver = append(cpu.PassedOver, Refusal{m.gpu.name, reason})
		return cpu, nil
	}
	if onCPU <= gpuStartSeconds {
		return stay("the job should end before a GPU could be opened")
	}
	gpu, err := m.gpu.open(job.Threads)
	if err != nil {
		return stay(err.Error())
	}
	if free, _ := gpu.DeviceMemory(); job.Bytes > float64(free) {
		return stay(fmt.Sprintf("the job needs %.3g GB and the device has %.3g GB free", job.Bytes/1e9, float64(free)/1e9))
	}
	onGPU := gpuStartSeconds + job.Flops/gpuFlops(gpu, job.Precision)
	estimate := fmt.Sprintf("the job is estimated at %.3g s on the GPU and %.3g s on the CPU", onGPU, onCPU)
	if onGPU >= onCPU {
		return stay(estimate)
	}
	passedOver := append([]Refusal{{cpu.Backend.Name(), "the GPU should be faster"}}, cpu.PassedOver...)
	return Choice{Backend: gpu, Reason: estimate, PassedOver: passedOver}, nil
}

func cpuFlops(generic bool, job Job) float64 {
	cores := runtime.GOMAXPROCS(0)
	if job.Threads > 0 {
		cores = min(cores, job.Threads)
	}
	if generic {
		return genericCoreFlops * float64(cores)
	}
	return simdCoreFlops * float64(cores*8/job.Precision.Size())
}

func gpuFlops(gpu compute.Backend, p compute.Precision) float64 {
	if rated, ok := gpu.(Rated); ok {
		return gpuEfficiency * rated.Peak(p)
	}
	if p == compute.Float64 {
		return gpuEfficiency * unratedGPUFlops / 64
	}
	return gpuEfficiency * unratedGPUFlops
}
