package kernels

import (
	"fmt"
	"slices"
	"strings"
)

// maxText bounds an expression. It holds over half a million length scales.
const maxText = 16 << 20

// named lists the kernels that are written as name(…).
func named() []Kernel {
	return []Kernel{
		Linear{}, Polynomial{}, RBF{}, Sigmoid{}, Laplacian{}, Matern{}, RationalQuadratic{}, Periodic{},
		Spline{}, Constant{}, Intersection{}, ChiSquared{}, AdditiveChiSquared{}, Hellinger{},
		Spectrum{}, GapWeighted{}, WeightedDegree{}, WeisfeilerLehman{}, ShortestPath{}, Pyramid{},
		Normalized{}, On{}, Precomputed{},
	}
}

// Parse returns the kernel that text describes, in the notation that kernels
// print in:
//
//	2500*rbf(lengthscale=50) + 4*matern(nu=1.5,lengthscale=[1,2])*periodic(period=1)
//
// A number scales the product that it is in, or alone is a [Constant]. Spaces,
// the case of names, and empty parentheses do not matter. A gamma may also be
// auto, for [AutoGamma], or scale, for the default. A kernel made by
// [Func] is written func("name"), and must be among funcs. The names of an [On]'s
// columns keep their case, and need double quotes unless they are made of letters,
// digits, "_", "." and "-".
//
// The limits are 16 MiB of text, 1,024 parts and 32 levels of nesting.
func Parse(text string, funcs ...Kernel) (Kernel, error) {
	k, fixed, err := ParseFixed(text, funcs...)
	if len(fixed) > 0 {
		return nil, fmt.Errorf("kernel marks %s as fixed, which only means something to a Gaussian process: remove fixed(…), or use ParseFixed", fixed[0])
	}
	return k, err
}

// ParseFixed is [Parse] for a kernel whose hyperparameters will be optimised.
// Any number may be written fixed(1), and fixed has the [Param] names of those that are.
func ParseFixed(text string, funcs ...Kernel) (k Kernel, fixed []string, err error) {
	if len(text) > maxText {
		return nil, nil, fmt.Errorf("kernel expression has %d bytes, and the limit is %d", len(text), maxText)
	}
	p := parser{scanner: scanner{text: text}, funcs: funcs}
	e := p.sum()
	if p.skipSpace(); p.at < len(text) {
		p.expected(`"+", "*" or the end`)
	}
	if p.err != nil {
		return nil, nil, p.err
	}
	if err := Validate(e.kernel); err != nil {
		return nil, nil, err
	}
	for i, param := range Params(e.kernel) {
		if e.fixed[i] {
			fixed = append(fixed, param.Name)
		}
	}
	return e.kernel, fixed, nil
}

// parser reads this grammar:
//
//	sum     = product {"+" product}
//	product = factor {"*" factor}
//	factor  = value | "(" sum ")" | name ["(" [[columns ","] sum | string | setting {"," setting}] ")"]
//	columns = column | "[" column {"," column} "]"
//	column  = word | string
//	setting = name "=" (value | list | "fixed(" list ")")
//	list    = "[" value {"," value} "]"
//	value   = plain | "fixed(" plain ")"
//	plain   = number | "auto" | "scale"
type parser struct {
	scanner
	funcs        []Kernel
	depth, parts int
}

// expression is a parsed kernel, with a mark for each of its Params.
type expression struct {
	kernel Kernel
	fixed  []bool
}

func (p *parser) sum() expression {
	if p.depth++; p.depth > maxDepth {
		p.fail("%v", errTooLarge)
	}
	defer func() { p.depth-- }()
	var terms []expression
	for more := p.err == nil; more; more = p.accept("+") {
		terms = append(terms, p.product())
	}
	return combine[Sum](terms)
}

func (p *parser) product() expression {
	var factors []expression
	var scales []float64
	var fixed []bool
	for more := true; more; more = p.accept("*") {
		if p.accept("(") {
			factors = append(factors, p.sum())
			p.expect(")")
			continue
		}
		if p.parts++; p.parts > maxParts {
			p.fail("%v", errTooLarge)
		}
		if name := p.peekName(); name != "" && name != "fixed" {
			factors = append(factors, p.call())
		} else {
			v, f := p.value(setting{key: "a scale or constant"}, "a kernel or a number")
			scales, fixed = append(scales, v), append(fixed, f)
		}
	}
	e := combine[Product](factors)
	for _, scale := range slices.Backward(scales) {
		if e.kernel == nil {
			e.kernel = Constant{scale}
		} else {
			e.kernel = Scaled{scale, e.kernel}
		}
	}
	return expression{e.kernel, append(fixed, e.fixed...)}
}

func combine[K interface {
	~[]Kernel
	Kernel
}](parts []expression) expression {
	switch len(parts) {
	case 0:
		return expression{}
	case 1:
		return parts[0]
	}
	var kernel K
	var fixed []bool
	for _, e := range parts {
		kernel, fixed = append(kernel, e.kernel), append(fixed, e.fixed...)
	}
	return expression{kernel, fixed}
}

func (p *parser) call() expression {
	name := p.peekName()
	if name == "func" {
		return p.function()
	}
	var names []string
	for _, k := range named() {
		f := k.form()
		if names = append(names, f.name); f.name == name {
			p.accept(name)
			return p.arguments(f)
		}
	}
	p.fail("there is no kernel %.40q: use one of %s", name, strings.Join(names, ", "))
	return expression{}
}

func (p *parser) function() expression {
	p.accept("func")
	p.expect("(")
	name := p.quoted()
	p.expect(")")
	for _, k := range p.funcs {
		if f, ok := k.(function); ok && f.name == name {
			return expression{kernel: f}
		}
	}
	p.fail("%.80q is a Go function, which text cannot hold: only a Go program that supplies that function can use it", name)
	return expression{}
}

// arguments fills in f from what follows its name.
func (p *parser) arguments(f form) expression {
	if len(f.parts) > 0 {
		p.expect("(")
		if on, ok := f.kernel.(*On); ok {
			if p.columns(on); !p.accept(",") {
				p.expected(`"," and a kernel, as in on([1,2],rbf()),`)
			}
		}
		inner := p.sum()
		p.expect(")")
		*f.parts[0] = inner.kernel
		return expression{f.value(), inner.fixed}
	}
	given := map[string][]bool{}
	if p.accept("(") && !p.accept(")") {
		for more := true; more; more = p.accept(",") {
			p.setting(f, given)
		}
		p.expect(")")
	}
	e := expression{kernel: f.value()}
	for _, s := range e.kernel.form().settings {
		switch marks := given[s.key]; {
		case !s.varies():
		case marks == nil:
			e.fixed = append(e.fixed, false)
		default:
			e.fixed = append(e.fixed, marks...)
		}
	}
	return e
}

// setting reads one of f's settings, and records which of its numbers are fixed.
func (p *parser) setting(f form, given map[string][]bool) {
	key := p.peekName()
	var keys []string
	for _, s := range f.settings {
		keys = append(keys, s.key)
	}
	i := slices.Index(keys, key)
	switch {
	case len(keys) == 0:
		p.expected(`")", since ` + f.name + " has no settings,")
	case i < 0:
		p.expected(fmt.Sprintf("a setting of %s (%s) as name=value", f.name, strings.Join(keys, ", ")))
	case given[key] != nil:
		p.fail("%s is given twice", key)
	default:
		p.accept(key)
		p.expect("=")
		given[key] = p.assign(f.settings[i])
	}
}

func (p *parser) assign(s setting) (fixed []bool) {
	start := p.at
	allFixed := p.accept("fixed") && p.accept("(")
	if s.perFeature == nil || !p.accept("[") {
		p.at = start
		v, f := p.value(s, "a number")
		s.set(v)
		return []bool{f}
	}
	for more := true; more; more = p.accept(",") {
		v, f := p.value(s, "a number")
		*s.perFeature, fixed = append(*s.perFeature, v), append(fixed, f || allFixed)
	}
	if p.expect("]"); allFixed {
		p.expect(")")
	}
	return fixed
}

// value reads a number that s allows. want says what could have stood here.
func (p *parser) value(s setting, want string) (v float64, fixed bool) {
	if fixed = p.accept("fixed"); fixed {
		p.expect("(")
	}
	p.skipSpace()
	start := p.at
	switch {
	case s.rule == reciprocal && p.accept("auto"):
		v = AutoGamma
	case s.rule == reciprocal && p.accept("scale"): // the default, by scikit-learn's name
	default:
		v = p.number(want)
		if err := s.allows(v); err != nil {
			p.at = start
			p.fail("%v", err)
		}
	}
	if fixed {
		p.expect(")")
	}
	return v, fixed
}
