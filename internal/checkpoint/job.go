package checkpoint

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/mercer-go/mercer/internal/points"
)

// Job is what a checkpoint belongs to.
type Job struct {
	Data     uint64            // a digest that does not depend on how the rows are shared out
	Settings map[string]string // from [Settings]
}

func (j Job) digest() points.Hash {
	h := points.Hash(j.Data)
	for _, name := range slices.Sorted(maps.Keys(j.Settings)) {
		h = h.Text(name).Text(j.Settings[name])
	}
	return h
}

// differs says how an earlier job is another, or returns "".
func (j Job) differs(earlier Job) string {
	if difference := Difference(j.Settings, earlier.Settings); difference != "" {
		return "whose " + difference
	}
	if j.Data != earlier.Data {
		return "on other data"
	}
	return ""
}

// Difference names the first setting that other does not have as own does, with both values, or returns "".
func Difference(own, other map[string]string) string {
	names := slices.Concat(slices.Collect(maps.Keys(own)), slices.Collect(maps.Keys(other)))
	slices.Sort(names)
	spelt := func(value string) string {
		if value == "" {
			return "the default"
		}
		return fmt.Sprintf("%.80s", value)
	}
	for _, name := range names {
		if own[name] != other[name] {
			return fmt.Sprintf("%s is %s and not %s", name, spelt(other[name]), spelt(own[name]))
		}
	}
	return ""
}

// Settings spells out the exported fields of a struct, and of those within it, by their names in lower case.
// Of a function it can say only that there is one. It leaves out zeros, and the fields tagged `checkpoint:"-"`, which do not bear on the answer.
func Settings(kind string, v any) map[string]string {
	all := map[string]string{"kind": kind}
	spell(all, "", reflect.ValueOf(v))
	return all
}

func spell(all map[string]string, name string, v reflect.Value) {
	if !v.IsValid() {
		return
	}
	_, spellsItself := v.Interface().(fmt.Stringer)
	switch kind := v.Kind(); {
	case (kind == reflect.Pointer || kind == reflect.Interface) && v.IsNil(), kind == reflect.Slice && v.Len() == 0:
	case kind == reflect.Func:
		all[name] = "a function"
	case spellsItself:
		all[name] = fmt.Sprint(v.Interface())
	case kind == reflect.Pointer || kind == reflect.Interface:
		if name != "" && kind == reflect.Interface {
			all[name] = v.Elem().Type().String()
		}
		spell(all, name, v.Elem())
	case kind == reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() && field.Tag.Get("checkpoint") != "-" && !value.IsZero() {
				spell(all, strings.TrimSpace(name+" "+strings.ToLower(field.Name)), value)
			}
		}
	case kind == reflect.Map:
		for key, value := range v.Seq2() {
			spell(all, fmt.Sprint(name, " of ", key), value)
		}
	default:
		all[name] = fmt.Sprint(v.Interface())
	}
}
