package hyper

import (
	"sync"
	"time"
)

// Progress is the state of a search.
type Progress struct {
	Evaluations int
	Left        time.Duration // an estimate
}

// Climbing returns the number of gradients that one climb usually takes, for pricing it and for the time left.
func (b *Box) Climbing() int { return 10 + 2*min(len(b.free), 2*mostVariables) }

// exploring is the usual work of the first stage, in climbs.
const exploring = 8

// clock counts a search's work, and tells the time left from the speed of the last evaluation.
type clock struct {
	mu          sync.Mutex
	report      func(Progress)
	planned     []float64 // the flops of this stage and of each later one
	done        float64   // of this stage
	evaluations int
}

func (c *clock) plan(s Search) {
	c.report = s.Progress
	for i, stage := range s.Stages {
		climbs := 1
		if i == 0 && !s.Local {
			climbs = exploring
		}
		if i == len(s.Stages)-1 {
			climbs += 2 * s.Restarts // which start further away
		}
		c.planned = append(c.planned, float64(climbs*s.Box.Climbing())*stage.Flops)
	}
}

func (c *clock) nextStage() { c.planned, c.done = c.planned[1:], 0 }

// tick starts an evaluation of this size, and returns the function that ends it.
func (c *clock) tick(flops float64) (end func()) {
	started := time.Now()
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.done += flops
		c.evaluations++
		left := max(c.planned[0]-c.done, c.done/5) // a stage that has overrun may well go on a little
		for _, later := range c.planned[1:] {
			left += later
		}
		c.report(Progress{c.evaluations, time.Duration(float64(time.Since(started)) * left / flops)})
	}
}
