package main

import (
	"fmt"
	"go/types"

	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/operand"
)

func (r *routine) frame() *gotypes.Signature {
	signature, err := gotypes.ParseSignature("func" + r.signature)
	check(err)
	return signature
}

// slot returns where an argument, a slice's address or a result lies, and
// whether it has 32 bits. Both architectures lay their frames out alike.
func (r *routine) slot(name string) (place operand.Mem, narrow bool) {
	argument := r.frame().Params().Lookup(name)
	for _, c := range []gotypes.Component{argument, argument.Base(), r.frame().Results().Lookup(name)} {
		if basic, err := c.Resolve(); err == nil {
			return basic.Addr, basic.Type.Kind() == types.Float32
		}
	}
	panic(r.name + " has no argument " + name)
}

// datum is read-only memory that instructions load from.
type datum struct {
	name   string
	size   int
	values []uint64
}

// datum returns what an opConstant or opIota loads.
func (in instruction) datum() datum {
	if in.op == opConstant {
		bits := uint64(in.imm) & (1<<(8*in.size) - 1)
		return datum{fmt.Sprintf("c%0*x", 2*in.size, bits), in.size, []uint64{bits}}
	}
	d := datum{name: fmt.Sprint("iota", 8*in.size), size: in.size}
	for i := range 64 / in.size {
		d.values = append(d.values, uint64(i))
	}
	return d
}

// data returns what the routines load, in order of first use.
func data(routines []*routine) []datum {
	var all []datum
	seen := map[string]bool{}
	for _, r := range routines {
		for _, in := range r.code {
			if in.op != opConstant && in.op != opIota {
				continue
			}
			if d := in.datum(); !seen[d.name] {
				all, seen[d.name] = append(all, d), true
			}
		}
	}
	return all
}
