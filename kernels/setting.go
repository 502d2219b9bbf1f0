package kernels

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/mercer-go/mercer/internal/param"
)

// setting is one field of a kernel, with the rule that its value follows.
// Either number or integer points to the field.
type setting struct {
	key  string
	rule rule
	kind param.Kind // of a hyperparameter

	number     *float64
	perFeature *[]float64 // stands in for number, where the kernel has such a field
	integer    *int

	fallback float64 // replaces a zero, under rules other than required
	limit    float64 // the largest value allowed, or 0 for no limit
	// inactive marks a setting that another stands in for.
	inactive bool
}

// rule says which values a setting takes.
type rule int

const (
	optional   rule = iota // positive, or zero for the fallback
	reciprocal             // positive, AutoGamma, or zero to follow the points
	required               // positive
	signed                 // any finite number
	choice                 // as optional, but not a hyperparameter
)

func gamma(p *float64) setting {
	return setting{key: "gamma", kind: param.Gamma, rule: reciprocal, number: p}
}

func offset(p *float64) setting {
	return setting{key: "coef0", kind: param.Offset, rule: signed, number: p}
}

func positive(key string, kind param.Kind, p *float64) setting {
	return setting{key: key, kind: kind, number: p, fallback: 1}
}

func count(key string, p *int, fallback, limit float64) setting {
	return setting{key: key, rule: choice, integer: p, fallback: fallback, limit: limit}
}

func lengthScale(all *float64, each *[]float64) setting {
	*each = slices.Clone(*each)
	return setting{key: "lengthscale", kind: param.LengthScale, number: all, perFeature: each, fallback: 1}
}

func (s setting) list() []float64 {
	if s.perFeature == nil {
		return nil
	}
	return *s.perFeature
}

func (s setting) get() float64 {
	if s.integer != nil {
		return float64(*s.integer)
	}
	return *s.number
}

func (s setting) set(v float64) {
	if s.integer != nil {
		*s.integer = int(v)
	} else {
		*s.number = v
	}
}

// varies reports whether the setting is a hyperparameter.
func (s setting) varies() bool { return !s.inactive && s.rule != choice }

// unset reports whether the setting is left to its default.
func (s setting) unset() bool {
	return s.get() == 0 && len(s.list()) == 0 && s.rule != required && s.rule != signed
}

// auto reports whether the setting is a γ that asks for 1/d.
func (s setting) auto() bool { return s.rule == reciprocal && s.get() == AutoGamma }

// resolve fills in the default for d features, each of which adds about termSize to what γ multiplies.
func (s setting) resolve(d int, termSize func() float64) {
	perFeature := 1 / float64(max(d, 1))
	switch {
	case s.auto():
		s.set(perFeature)
	case s.inactive || !s.unset():
	case s.rule == reciprocal:
		if s.set(perFeature / termSize()); s.allows(s.get()) != nil { // the points have no spread
			s.set(perFeature)
		}
	default:
		s.set(s.fallback)
	}
}

func (s setting) validate() error {
	switch list := s.list(); {
	case s.unset(), s.auto():
		return nil
	case len(list) == 0:
		return s.allows(s.get())
	case s.get() != 0:
		return errors.New("give one length scale or a list of them, not both")
	}
	for _, v := range s.list() {
		if err := s.allows(v); err != nil {
			return err
		}
	}
	return nil
}

// allows reports why v cannot be given for the setting.
func (s setting) allows(v float64) error {
	var want string
	switch {
	case math.IsNaN(v) || math.IsInf(v, 0):
		want = "finite"
	case v <= 0 && s.rule != signed:
		want = "positive"
	case s.integer != nil && v != math.Trunc(v):
		want = "a whole number"
	case s.limit > 0 && v > s.limit:
		want = fmt.Sprint("at most ", s.limit)
	default:
		return nil
	}
	return fmt.Errorf("%s is %v, but must be %s", s.key, v, want)
}
