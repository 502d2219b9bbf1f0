package job

import "github.com/mercer-go/mercer/internal/compute"

// Cost is an amount of work, in terms that hold for every backend.
type Cost struct {
	Entries float64 // kernel values between the job's points
	Flops   float64 // in matrix products
	// Traffic is the bytes that those products read from memory while they compute.
	Traffic    float64
	RoundTrips float64 // between the host and the backend
}

// Times returns n times the cost.
func (c Cost) Times(n float64) Cost {
	return Cost{n * c.Entries, n * c.Flops, n * c.Traffic, n * c.RoundTrips}
}

const (
	// referenceThreads stands for the real number wherever an estimate steers a method,
	// so that results do not depend on it.
	referenceThreads = 2
	// hostEntrySeconds is a guess at one value of a kernel that Go code evaluates, on one thread.
	hostEntrySeconds = 200e-9
	// uploadEntrySeconds is one thread's copy of that value to pinned memory, at 4 GB/s, on its way to a device.
	uploadEntrySeconds = 2e-9
)

// Seconds estimates the time for work in precision p. It is for comparing one
// course with another, and is the same for any number of threads.
func (j *Job) Seconds(p compute.Precision, c Cost) float64 {
	if j.agreed != nil {
		return j.agreed[p].of(c)
	}
	return j.seconds(p, c, referenceThreads)
}

func (j *Job) seconds(p compute.Precision, c Cost, threads int) float64 {
	return j.prices(p, threads).of(c)
}

// prices turn work in one precision into time.
type prices struct {
	Entry            float64 // the seconds for a kernel value
	Flops, Bandwidth float64 // in a second, of one of the Units that share the work
	Units, RoundTrip float64
}

func (p prices) of(c Cost) float64 {
	return c.Entries*p.Entry + max(c.Flops/p.Flops, c.Traffic/p.Bandwidth)/p.Units + c.RoundTrips*p.RoundTrip
}

func (j *Job) prices(p compute.Precision, threads int) prices {
	rates, d, units := j.traits.Rates, j.Data, float64(threads)
	if j.traits.Device {
		units = 1
	}
	width := d.stored
	if d.sparsity != nil {
		width = j.traits.SparseWidth(*d.sparsity)
	}
	if !j.traits.Device && d.unseen > 0 { // a device may pass over the features that a factor leaves out
		width *= 1 - d.unseen/d.factors
	}
	entry := d.factors * (2*width + rates.ProfileFlops) / rates.Flops[p] / units
	if d.onHost {
		entry = hostEntrySeconds / float64(threads)
		if j.traits.Device {
			entry += uploadEntrySeconds
		}
	}
	return prices{entry, rates.Flops[p], rates.Bandwidth, units, rates.RoundTrip}
}

// Trivial reports whether work on such points is so small that it always gets the
// same backend, and that choosing again would take much of its time.
func (d Data) Trivial(c Cost) bool {
	const profileFlops, trivialFlops = 20, 1e7
	return c.Entries*(2*d.Values+profileFlops)+c.Flops < trivialFlops
}
