package main

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/mercer-go/mercer/internal/tool/command"
	"github.com/mercer-go/mercer/solvers"
)

// interval is one item of --bounds: NAME=LOW:HIGH, where an end that is left out is NaN, and then any words.
type interval struct {
	name      string
	low, high float64
	words     []string
}

// intervals is a list that grows with each use of its flag. Commas part the items, unless they are in a name.
type intervals []interval

var intervalPattern = regexp.MustCompile(`^\s*(.+?)\s*=([^=:,]*):([^=:,]*)((?::[^=:,]*)*)(?:,|$)`)

func (all *intervals) UnmarshalText(text []byte) error {
	for rest := string(text); ; {
		match := intervalPattern.FindStringSubmatch(rest)
		if match == nil {
			return fmt.Errorf("%q is not a name with its least and greatest value, such as rate=0.1:10", rest)
		}
		low, lowErr := parseEnd(match[2])
		high, highErr := parseEnd(match[3])
		if errors.Join(lowErr, highErr) != nil || math.IsNaN(low) && math.IsNaN(high) {
			return fmt.Errorf("%q does not have numbers for its ends, as rate=0.1:10 does", strings.TrimSuffix(match[0], ","))
		}
		for _, earlier := range *all {
			if earlier.name == match[1] {
				return fmt.Errorf("%q is given twice", match[1])
			}
		}
		*all = append(*all, interval{match[1], low, high, strings.Fields(strings.ReplaceAll(match[4], ":", " "))})
		if rest = rest[len(match[0]):]; rest == "" {
			return nil
		}
	}
}

func parseEnd(text string) (float64, error) {
	if text = strings.TrimSpace(text); text == "" {
		return math.NaN(), nil
	}
	var v finite
	err := v.UnmarshalText([]byte(text))
	return float64(v), err
}

// hyperparameterBounds returns the bounds by name. An end that is left out is 0 or infinite.
func (all intervals) hyperparameterBounds() (bounds map[string][2]float64, err error) {
	for _, b := range all {
		if len(b.words) > 0 {
			return nil, command.Usagef("--bounds has %q after the ends of %s: a hyperparameter takes only NAME=LOW:HIGH", b.words[0], b.name)
		}
		if math.IsNaN(b.low) {
			b.low = 0
		}
		if math.IsNaN(b.high) {
			b.high = math.Inf(1)
		}
		if bounds == nil {
			bounds = map[string][2]float64{}
		}
		bounds[b.name] = [2]float64{b.low, b.high}
	}
	return bounds, nil
}

// priors is a set of them by name, which grows with each use of its flag.
type priors struct{ byName map[string]solvers.Prior }

var priorPattern = regexp.MustCompile(`^([^=,]+)=(?i:(lognormal|gamma))\(([^,()]*),([^,()]*)\)(?:,|$)`)

func (p *priors) UnmarshalText(text []byte) error {
	for rest := strings.ReplaceAll(string(text), " ", ""); ; {
		match := priorPattern.FindStringSubmatch(rest)
		if match == nil {
			return fmt.Errorf("%q is neither NAME=lognormal(MEDIAN,SIGMA) nor NAME=gamma(SHAPE,RATE)", rest)
		}
		first, firstErr := strconv.ParseFloat(match[3], 64)
		second, secondErr := strconv.ParseFloat(match[4], 64)
		switch {
		case errors.Join(firstErr, secondErr) != nil || !(first > 0 && second > 0) || math.IsInf(first+second, 1):
			return fmt.Errorf("the prior of %s needs two positive numbers", match[1])
		case p.byName[match[1]] != nil:
			return fmt.Errorf("%q is given twice", match[1])
		case p.byName == nil:
			p.byName = map[string]solvers.Prior{}
		}
		if p.byName[match[1]] = (solvers.LogNormalPrior{Median: first, Sigma: second}); strings.EqualFold(match[2], "gamma") {
			p.byName[match[1]] = solvers.GammaPrior{Shape: first, Rate: second}
		}
		if rest = rest[len(match[0]):]; rest == "" {
			return nil
		}
	}
}
