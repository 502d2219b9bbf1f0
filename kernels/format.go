package kernels

import (
	"strconv"
	"strings"
)

// format writes k so that Parse returns the same bits and the same structure,
// but that a sum or product of one kernel becomes that kernel.
func format(k Kernel) string {
	k, err := edit(k, func(form) error { return nil })
	if err != nil {
		return "invalid(" + err.Error() + ")"
	}
	return text(k, inSum)
}

// position is where a kernel is written. Each binds tighter than the last.
type position int

const (
	inSum position = iota // also the top, or between parentheses
	asTerm
	afterScale
	asFactor
)

func text(k Kernel, at position) string {
	var s string
	var bare position // the tightest position that needs no parentheses
	switch k := k.(type) {
	case Sum:
		s, bare = join(k, "+", asTerm), inSum
	case Scaled:
		s, bare = number(k.Scale)+"*"+text(k.Kernel, afterScale), asTerm
	case Product:
		s, bare = join(k, "*", asFactor), afterScale
	case On:
		return "on(" + columnsText(k) + "," + text(k.Kernel, inSum) + ")"
	case function:
		return "func(" + strconv.Quote(k.name) + ")"
	default:
		return call(k.form())
	}
	if at > bare {
		return "(" + s + ")"
	}
	return s
}

func join(parts []Kernel, operator string, at position) string {
	texts := make([]string, len(parts))
	for i, k := range parts {
		texts[i] = text(k, at)
	}
	return strings.Join(texts, operator)
}

func call(f form) string {
	var args []string
	for _, k := range f.parts {
		args = append(args, text(*k, inSum))
	}
	for _, s := range f.settings {
		switch {
		case len(s.list()) > 0:
			var list []string
			for _, v := range s.list() {
				list = append(list, number(v))
			}
			args = append(args, s.key+"=["+strings.Join(list, ",")+"]")
		case s.auto():
			args = append(args, s.key+"=auto")
		case !s.unset():
			args = append(args, s.key+"="+number(s.get()))
		}
	}
	return f.name + "(" + strings.Join(args, ",") + ")"
}

func number(v float64) string { return strconv.FormatFloat(v, 'g', -1, 64) }
