package main

import (
	"fmt"
	"math"
)

// routine is a function under construction, as instructions on unlimited registers.
type routine struct {
	target
	size            int // of an element, in bytes; a body may change it as it goes
	name, signature string
	code            []instruction
	loops           [][2]int // the first and last instruction of each, inner loops first
}

type register struct {
	vector bool
	number int // set by allocate
}

// vec is a few vector registers that go through the same operations, which
// interleaves their dependency chains. A vec of one register pairs with any other.
type vec []*register

func (v vec) at(i int) *register { return v[i%len(v)] }

// address is base + index·scale + offset, in bytes. index may be nil.
type address struct {
	base, index   *register
	scale, offset int
}

func at(base *register) address          { return address{base: base} }
func (a address) plus(bytes int) address { a.offset += bytes; return a }

type instruction struct {
	op          opcode
	size, bytes int // of an element and of a vector
	dst         *register
	src         []*register
	mem         address
	imm         int64
	name        string // of an argument or label
}

type opcode int

const (
	// Integers. Those that take an operand work in place.
	opArgument opcode = iota // an int, a slice's address, or a float's bits
	opLoadInt                // imm is its size
	opSetInt
	opAddress // dst = mem
	opSubInt
	opMulInt // by imm

	opLabel
	opJump
	opJumpIfZero
	opCountBelow   // dst −= imm, and jump if it is negative
	opCountAtLeast // dst −= imm, and jump unless it is negative

	opZero
	opConstant
	opIota // lane i holds the integer i
	opScalarArgument
	opLoad
	opWiden        // load float32s as float64s
	opLoadIntegers // load int32s as floats
	opBroadcast
	opStore
	opStoreFirst
	opPrefetch
	opReturnFirst
	opReturnBits // the first lane, masked by imm

	opAdd
	opSub
	opMul
	opDiv
	opMin // a NaN in the first operand is kept
	opMax
	opAnd
	opOr
	opAddBits
	opSubBits
	opMulPairs // the sums of neighbouring products of int16s
	opDotQuads // src[2] plus the sums of four products of bytes; on x86 those of src[1] are signed
	opShiftLeft
	opShiftRight
	opSqrt
	opMulAdd      // src[0]·src[1] + src[2]
	opMulSub      // src[2] − src[0]·src[1]
	opKeepAtLeast // src[2] where src[0] ≥ src[1], and 0 elsewhere
	opKeepEqual
	opSwap  // exchange neighbouring blocks of imm bytes
	opEvens // interleave the even blocks of imm bytes of two vectors
	opOdds
)

func (r *routine) emit(in instruction) *register {
	in.size, in.bytes = r.size, r.bytes
	r.code = append(r.code, in)
	return in.dst
}

func (r *routine) lanes() int { return r.bytes / r.size }

// mantissa returns the number of fraction bits in an element.
func (r *routine) mantissa() int { return pick(r, 52, 23) }

func pick[V any](r *routine, double, single V) V {
	if r.size == 8 {
		return double
	}
	return single
}

func (r *routine) argument(name string) *register {
	return r.emit(instruction{op: opArgument, dst: &register{}, name: name})
}

// stride returns an argument that counts elements, in bytes.
func (r *routine) stride(name string) *register { return r.times(r.argument(name), r.size) }

func (r *routine) times(x *register, factor int) *register {
	return r.emit(instruction{op: opMulInt, dst: x, imm: int64(factor)})
}

func (r *routine) integer(v int) *register {
	return r.emit(instruction{op: opSetInt, dst: &register{}, imm: int64(v)})
}

func (r *routine) loadInt(a address, size int) *register {
	return r.emit(instruction{op: opLoadInt, dst: &register{}, mem: a, imm: int64(size)})
}

func (r *routine) pointer(a address) *register {
	return r.emit(instruction{op: opAddress, dst: &register{}, mem: a})
}

func (r *routine) copyOf(x *register) *register { return r.pointer(at(x)) }

func (r *routine) advance(bytes int, pointers ...*register) {
	for _, p := range pointers {
		r.emit(instruction{op: opAddress, dst: p, mem: at(p).plus(bytes)})
	}
}

// skip moves p on by count strides.
func (r *routine) skip(p, stride *register, count int) {
	for scale := 8; count > 0; scale /= 2 {
		for ; count >= scale; count -= scale {
			r.emit(instruction{op: opAddress, dst: p, mem: address{base: p, index: stride, scale: scale}})
		}
	}
}

// rows addresses consecutive rows of a matrix, three to a pointer.
type rows struct {
	pointers []*register
	stride   *register
}

func (r *routine) rowsAt(first, stride *register, count int) rows {
	pointers := []*register{r.copyOf(first)}
	for 3*len(pointers) < count {
		next := r.copyOf(pointers[len(pointers)-1])
		r.skip(next, stride, 3)
		pointers = append(pointers, next)
	}
	return rows{pointers, stride}
}

func (m rows) row(i int) address {
	if i%3 == 0 {
		return at(m.pointers[i/3])
	}
	return address{base: m.pointers[i/3], index: m.stride, scale: i % 3}
}

// repeat runs body while counter is at least step, taking step off each time.
func (r *routine) repeat(counter *register, step int, body func()) {
	loop, done := fmt.Sprint("loop", len(r.code)), fmt.Sprint("done", len(r.code))
	r.emit(instruction{op: opCountBelow, dst: counter, imm: int64(step), name: done})
	first := len(r.code)
	r.emit(instruction{op: opLabel, name: loop})
	body()
	r.loops = append(r.loops, [2]int{first, len(r.code)})
	r.emit(instruction{op: opCountAtLeast, dst: counter, imm: int64(step), name: loop})
	r.emit(instruction{op: opLabel, name: done})
	r.advance(step, counter)
}

// cover uses counter up in pieces of the given sizes, largest first.
func (r *routine) cover(counter *register, sizes []int, body func(size int)) {
	for _, size := range sizes {
		r.repeat(counter, size, func() { body(size) })
	}
}

func (r *routine) ifZero(x *register, then, otherwise func()) {
	zero, done := fmt.Sprint("zero", len(r.code)), fmt.Sprint("join", len(r.code))
	r.emit(instruction{op: opJumpIfZero, src: []*register{x}, name: zero})
	otherwise()
	r.emit(instruction{op: opJump, name: done})
	r.emit(instruction{op: opLabel, name: zero})
	then()
	r.emit(instruction{op: opLabel, name: done})
}

func newVec(n int) vec {
	v := make(vec, n)
	for i := range v {
		v[i] = &register{vector: true}
	}
	return v
}

func (r *routine) fill(in instruction) vec {
	in.dst = &register{vector: true}
	return vec{r.emit(in)}
}

func (r *routine) zeros(n int) vec {
	v := newVec(n)
	for _, x := range v {
		r.emit(instruction{op: opZero, dst: x})
	}
	return v
}

func (r *routine) bits(b int64) vec { return r.fill(instruction{op: opConstant, imm: b}) }

func (r *routine) constant(v float64) vec {
	return r.bits(pick(r, int64(math.Float64bits(v)), int64(math.Float32bits(float32(v)))))
}

func (r *routine) scalar(name string) vec {
	return r.fill(instruction{op: opScalarArgument, name: name})
}
func (r *routine) broadcast(a address) vec { return r.fill(instruction{op: opBroadcast, mem: a}) }

// load returns n consecutive vectors.
func (r *routine) load(a address, n int) vec {
	v := newVec(n)
	for i, x := range v {
		r.emit(instruction{op: opLoad, dst: x, mem: a.plus(i * r.bytes)})
	}
	return v
}

func (r *routine) store(a address, v vec) {
	for i, x := range v {
		r.emit(instruction{op: opStore, src: []*register{x}, mem: a.plus(i * r.bytes)})
	}
}

// into sets dst, which may be an operand. Values that a loop carries need it.
func (r *routine) into(dst vec, op opcode, imm int, operands ...vec) vec {
	for i, x := range dst {
		in := instruction{op: op, dst: x, imm: int64(imm)}
		for _, v := range operands {
			in.src = append(in.src, v.at(i))
		}
		r.emit(in)
	}
	return dst
}

func (r *routine) apply(op opcode, imm int, operands ...vec) vec {
	n := 0
	for _, v := range operands {
		n = max(n, len(v))
	}
	return r.into(newVec(n), op, imm, operands...)
}

func (r *routine) add(a, b vec) vec         { return r.apply(opAdd, 0, a, b) }
func (r *routine) sub(a, b vec) vec         { return r.apply(opSub, 0, a, b) }
func (r *routine) mul(a, b vec) vec         { return r.apply(opMul, 0, a, b) }
func (r *routine) div(a, b vec) vec         { return r.apply(opDiv, 0, a, b) }
func (r *routine) min(a, b vec) vec         { return r.apply(opMin, 0, a, b) }
func (r *routine) max(a, b vec) vec         { return r.apply(opMax, 0, a, b) }
func (r *routine) mulAdd(a, b, c vec) vec   { return r.apply(opMulAdd, 0, a, b, c) }
func (r *routine) addProduct(sum, a, b vec) { r.into(sum, opMulAdd, 0, a, b, sum) }
func (r *routine) subProduct(sum, a, b vec) { r.into(sum, opMulSub, 0, a, b, sum) }

// fold combines all lanes of v, and leaves the result in each lane of one vector.
func (r *routine) fold(op opcode, v vec) vec {
	for len(v) > 1 {
		v = r.apply(op, 0, v[:len(v)/2], v[len(v)/2:])
	}
	for block := r.bytes / 2; block >= r.size; block /= 2 {
		v = r.apply(op, 0, v, r.apply(opSwap, block, v))
	}
	return v
}
