package svmtools

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// flags says what each letter sets: an *int or a *float64 from the next argument,
// or a function that is given the rest of the flag's own word as well.
type flags map[byte]any

// parse reads flags by LIBSVM's rules, and returns the files, of which there must be from least to most.
// Flags end at the first argument without a dash. Only a flag's first letter counts,
// and all but -q take the next argument as their value.
func (f flags) parse(args []string, c *console, least, most int) (files []string, err error) {
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		flag := args[0]
		if strings.HasPrefix(flag, "-q") {
			c.quiet, args = true, args[1:]
			continue
		}
		if flag == "-" || f[flag[1]] == nil {
			return nil, fmt.Errorf("%w: there is no flag %s", errUsage, flag)
		}
		if len(args) == 1 {
			return nil, fmt.Errorf("%w: %s needs a value", errUsage, flag)
		}
		switch target := f[flag[1]].(type) {
		case *int:
			*target = c.integer(flag, args[1])
		case *float64:
			*target = c.number(flag, args[1])
		case func(int, float64):
			target(c.integer(flag[:2], flag[2:]), c.number(flag, args[1]))
		}
		args = args[2:]
	}
	if len(args) < least {
		return nil, fmt.Errorf("%w: the name of a file is missing", errUsage)
	}
	if len(args) > most {
		c.warnf("what follows the files is ignored: %s", strings.Join(args[most:], " "))
	}
	return args, nil
}

var leadingInteger = regexp.MustCompile(`^[-+]?\d+`)

// integer is C's atoi, with a warning where that changes the value.
func (c *console) integer(flag, text string) int {
	text = strings.TrimSpace(text)
	v, _ := strconv.ParseInt(leadingInteger.FindString(text), 10, 32) // 0 for no digits, and the limit for too many
	if whole, err := strconv.ParseFloat(text, 64); err != nil || whole != float64(v) {
		c.warnf("%q, given to %s, is read as %d", text, flag, v)
	}
	return int(v)
}

// number is C's atof, which reads as much of the text as is a number, with a warning if that is not all.
func (c *console) number(flag, text string) float64 {
	text = strings.TrimSpace(text)
	for end := len(text); ; end-- {
		v, err := strconv.ParseFloat(text[:end], 64)
		if err != nil && end > 0 && !math.IsInf(v, 0) {
			continue
		}
		if err != nil || end < len(text) {
			c.warnf("%q, given to %s, is read as %v", text, flag, v)
		}
		return v
	}
}
