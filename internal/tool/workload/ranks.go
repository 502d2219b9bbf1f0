package workload

import (
	"time"

	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/tool/results"
)

// countedOnRanks returns run, which with several ranks also leaves in metrics the traffic of its latest call, and the share of all calls' time that traffic took.
func (j *Job) countedOnRanks(run func() error, metrics map[string]float64) func() error {
	if j.Ranks == nil {
		return run
	}
	var communicating, total time.Duration
	return func() error {
		before, started := j.Ranks.Traffic(), time.Now()
		err := run()
		t := j.Ranks.Traffic().Since(before)
		communicating, total = communicating+t.Time, total+time.Since(started)
		metrics[results.Messages], metrics[results.Received] = float64(t.Messages), float64(t.Bytes)
		metrics[results.Communicating] = 100 * communicating.Seconds() / total.Seconds()
		return err
	}
}

// poolMetrics replaces this rank's error, memory and traffic by the largest that any has, and its share of time spent communicating by their mean.
func (j *Job) poolMetrics(metrics map[string]float64) error {
	if j.Ranks == nil {
		return nil
	}
	all, err := cluster.Gather(j.Ranks, metrics)
	metrics[results.Communicating] = 0
	for _, other := range all {
		metrics[results.Communicating] += other[results.Communicating] / float64(len(all))
		for _, unit := range []string{results.Error, results.Allocated, results.Objects, results.PeakResident, results.Messages, results.Received} {
			if v, ok := other[unit]; ok {
				metrics[unit] = max(metrics[unit], v)
			}
		}
	}
	return err
}
