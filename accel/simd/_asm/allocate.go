package main

import (
	"log"
	"slices"
)

func (in instruction) registers() []*register {
	all := append([]*register{in.mem.base, in.mem.index}, in.src...)
	return slices.DeleteFunc(append(all, in.dst), func(x *register) bool { return x == nil })
}

// allocate numbers the registers by linear scan. Nothing is spilled: a routine
// that needs more registers than its target has must be rewritten.
func (r *routine) allocate() {
	first, last := r.lifetimes()
	holders := map[bool][]*register{true: make([]*register, r.vectors), false: make([]*register, r.ints)}
	for i, in := range r.code {
		if in.dst == nil || first[in.dst] != i {
			continue
		}
		file := holders[in.dst.vector]
		n := slices.IndexFunc(file, func(x *register) bool { return x == nil || last[x] < i })
		for _, x := range r.replaceable(in) {
			if last[x] == i {
				n = x.number
			}
		}
		if n < 0 {
			log.Fatalf("%s: out of registers at instruction %d", r.name, i)
		}
		in.dst.number, file[n] = n, in.dst
	}
}

// lifetimes returns the first and last instruction at which each register is needed.
func (r *routine) lifetimes() (first, last map[*register]int) {
	first, last = map[*register]int{}, map[*register]int{}
	for i, in := range r.code {
		for _, x := range in.registers() {
			if _, seen := first[x]; !seen {
				first[x] = i
			}
			last[x] = i
		}
	}
	for _, loop := range r.loops {
		for x := range first {
			if first[x] < loop[0] && last[x] > loop[0] {
				last[x] = max(last[x], loop[1])
			}
		}
	}
	return first, last
}

// replaceable returns the operands whose register the result may take, best last.
func (r *routine) replaceable(in instruction) []*register {
	switch in.op {
	case opMulAdd, opMulSub:
		if !r.overwritesInput {
			return in.src[2:]
		}
	case opDotQuads:
		return in.src[2:]
	case opKeepAtLeast, opKeepEqual, opEvens, opOdds: // some targets need two instructions
		return nil
	}
	return in.src
}
