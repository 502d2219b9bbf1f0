package bayesopt

import (
	"errors"
	"fmt"
	"math"
	"strconv"
)

// Variable is one side of the box to search, with both ends included.
type Variable struct {
	Name      string // for messages
	Low, High float64
	Integer   bool // it takes only whole numbers
	Log       bool // it is searched by its logarithm, as suits a rate or a size that spans powers of ten
}

// box is some valid variables. The search works in the unit cube that stands for it.
type box []Variable

func (b box) validate() error {
	if len(b) == 0 {
		return errors.New("there are no variables: give the bounds of at least one")
	}
	for j, v := range b {
		var fault string
		switch {
		case math.IsNaN(v.High-v.Low) || math.IsInf(v.High-v.Low, 0):
			fault = "both must be finite"
		case v.Low >= v.High:
			fault = "they leave nothing to search, since the first must be less than the second"
		case v.Log && v.Low <= 0:
			fault = "on a log scale both must be positive"
		case v.Integer && (v.Low != math.Trunc(v.Low) || v.High != math.Trunc(v.High)):
			fault = "for an integer both must be whole numbers"
		default:
			continue
		}
		return fmt.Errorf("the bounds of %s are %v and %v: %s", b.name(j), v.Low, v.High, fault)
	}
	return nil
}

func (b box) name(j int) string {
	if b[j].Name == "" {
		return fmt.Sprint("variable ", j)
	}
	return fmt.Sprintf("%.40q", b[j].Name)
}

// ends returns the values at 0 and 1, on the scale of the search. Each whole number has a step to itself, the first and last too.
func (v Variable) ends() (low, high float64) {
	if v.Integer {
		v.Low, v.High = v.Low-0.5, v.High+0.5
	}
	return v.scaled(v.Low), v.scaled(v.High)
}

func (v Variable) scaled(value float64) float64 {
	if v.Log {
		return math.Log(value)
	}
	return value
}

// toUnit returns the place of a point, which may lie outside the cube.
func (b box) toUnit(x []float64) []float64 {
	u := make([]float64, len(b))
	for j, v := range b {
		low, high := v.ends()
		u[j] = (v.scaled(x[j]) - low) / (high - low)
	}
	return u
}

// fromUnit returns the allowed point that is nearest to a place. It has few enough digits to
// survive being typed or kept in a spreadsheet, so that a trial can be told as it was asked.
func (b box) fromUnit(u []float64) []float64 {
	const resolution = 1e-6 // of a side
	x := make([]float64, len(b))
	for j, v := range b {
		low, high := v.ends()
		value, step := low+u[j]*(high-low), resolution*(high-low)
		if v.Log {
			value = math.Exp(value)
			step *= value
		}
		switch decimals := -math.Floor(math.Log10(step)); {
		case v.Integer:
			value = math.Round(value)
		case decimals > 0:
			value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'f', int(decimals), 64), 64)
		}
		x[j] = min(max(value, v.Low), v.High) + 0 // which turns −0 into 0
	}
	return x
}
