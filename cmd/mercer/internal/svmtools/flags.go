package svmtools

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// flags says what each letter sets from the next argument: an *int, a *float64, or
// a function, which is also given the whole number that follows the letter, as in -w1.
type flags map[byte]any

// parse reads flags by LIBSVM's rules, and returns the files, of which it wants from least to most.
// Flags end at the first argument without a dash. Only a flag's first letter counts,
// and all but -q take the next argument as their value.
func (f flags) parse(args []string, c *console, least, most int) (files []string, err error) {
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		switch flag := args[0]; {
		case strings.HasPrefix(flag, "-q"):
			c.quiet, args = true, args[1:]
		case flag == "-" || f[flag[1]] == nil:
			return nil, fmt.Errorf("%w: there is no flag %s", errUsage, flag)
		case len(args) == 1:
			return nil, fmt.Errorf("%w: %s needs a value", errUsage, flag)
		default:
			if err := f.set(flag, args[1]); err != nil {
				return nil, fmt.Errorf("%w: %s: %w", errUsage, flag, err)
			}
			args = args[2:]
		}
	}
	if len(args) < least {
		return nil, fmt.Errorf("%w: the name of a file is missing", errUsage)
	}
	if len(args) > most {
		c.warnf("what follows the files is ignored: %s", strings.Join(args[most:], " "))
	}
	return args, nil
}

func (f flags) set(flag, value string) (err error) {
	switch target := f[flag[1]].(type) {
	case *int:
		*target, err = parseInteger(value)
	case *float64:
		*target, err = parseNumber(value)
	case func(int, float64):
		label, labelErr := parseInteger(cmp.Or(flag[2:], "0"))
		v, valueErr := parseNumber(value)
		target(label, v)
		err = cmp.Or(labelErr, valueErr)
	}
	return err
}

func parseNumber(text string) (float64, error) {
	v, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil {
		return 0, fmt.Errorf("%q is not a number", text)
	}
	return v, nil
}

// parseInteger also takes 3.0, as a script that holds all its numbers as floats writes it.
func parseInteger(text string) (int, error) {
	v, err := parseNumber(text)
	if err != nil || v != math.Trunc(v) || v < math.MinInt32 || v > math.MaxInt32 {
		return 0, fmt.Errorf("%q is not a whole number of 32 bits", text)
	}
	return int(v), nil
}
