package svmtools

import (
	"math"
	"strconv"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/mercer-go/mercer/solvers"
)

// printFit prints the result lines of a fit to n rows, which a classifier has in these groups.
func (s settings) printFit(c *console, m model, groups classes, n int) {
	if svr, ok := m.machines.(*solvers.SVRModel); ok && m.hasProbabilities() {
		sigma, _ := svr.ErrorScale()
		c.printf("%s %s\n", laplaceLines, g(sigma))
	}
	machines := m.machines.Machines()
	if !s.classifies() {
		s.printMachine(c, machines[0], n, s.c, s.c)
		return
	}
	for i, first := range m.labels {
		for j := i + 1; j < len(m.labels); j++ {
			s.printMachine(c, machines[0], len(groups.rows[i])+len(groups.rows[j]), s.c*s.weight(first), s.c*s.weight(m.labels[j]))
			machines = machines[1:]
		}
	}
	c.printf("Total nSV = %d\n", len(m.machines.Support()))
}

// laplaceLines lead up to the scale of a regression's errors.
const laplaceLines = "Prob. model for test data: target value = predicted value + z,\nz: Laplace distribution e^(-|z|/sigma)/(2sigma),sigma="

// printMachine prints the lines of a machine that was trained on n rows. Where
// the type has a C, positive and negative are that of each sign of coefficient.
func (s settings) printMachine(c *console, m solvers.Machine, n int, positive, negative float64) {
	c.printf("*\noptimization finished, #iter = %d\n", m.Iterations)
	// Equivalent problems have Σ|coefficient| = C·ν·n, so the one of C and ν that was not given follows.
	mean := floats.Norm(m.Coefficients, 1) / float64(n)
	switch {
	case s.svmType == nuSVC:
		positive, negative = mean/s.nu, mean/s.nu
		c.printf("C = %f\n", positive)
	case s.svmType == oneClass:
		positive = 1
	case s.svmType == nuSVR:
		c.printf("epsilon = %f\n", m.Epsilon)
	case positive == negative:
		c.printf("nu = %f\n", mean/positive)
	}
	const rounding = 1 - 1e-10 // of a C that comes from that sum
	bounded := floats.Count(func(v float64) bool { return v >= positive*rounding || -v >= negative*rounding }, m.Coefficients)
	c.printf("obj = %f, rho = %f\nnSV = %d, nBSV = %d\n", m.Objective, 0-m.Intercept, len(m.Coefficients), bounded)
}

// accuracy returns how many predictions equal their targets, and their percentage.
func accuracy(predicted, y []float64) (correct int, percent string) {
	for i := range y {
		if predicted[i] == y[i] {
			correct++
		}
	}
	return correct, g(100 * float64(correct) / float64(len(y)))
}

// regressionScores returns the mean squared error and the squared correlation.
func regressionScores(predicted, y []float64) (mse, r2 string) {
	distance, r := floats.Distance(predicted, y, 2), stat.Correlation(predicted, y, nil)
	return g(distance * distance / float64(len(y))), g(r * r)
}

// g formats v as C's %g does, and 0/0 as it does on x86.
func g(v float64) string {
	if math.IsNaN(v) {
		return "-nan"
	}
	return strconv.FormatFloat(v, 'g', 6, 64)
}
