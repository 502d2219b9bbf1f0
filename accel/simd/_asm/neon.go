package main

import (
	"bytes"
	"fmt"
	"math/bits"
)

// R0 to R15 are allocated, and R16 holds addresses that an instruction cannot form.
const (
	neonInts    = 16
	neonScratch = "R16"
)

// neonMacros encodes the instructions that Go's assembler lacks. They take
// register numbers in Go's order, and z is 1 for float64 and 0 for float32.
const neonMacros = `#include "textflag.h"

#define VECTOR(opcode, z, m, n, d) WORD $((opcode) | (z)<<22 | (m)<<16 | (n)<<5 | (d))
#define VEC_FADD(z, m, n, d) VECTOR(0x4e20d400, z, m, n, d)
#define VEC_FSUB(z, m, n, d) VECTOR(0x4ea0d400, z, m, n, d)
#define VEC_FMUL(z, m, n, d) VECTOR(0x6e20dc00, z, m, n, d)
#define VEC_FDIV(z, m, n, d) VECTOR(0x6e20fc00, z, m, n, d)
#define VEC_FMAX(z, m, n, d) VECTOR(0x4e20f400, z, m, n, d)
#define VEC_FMIN(z, m, n, d) VECTOR(0x4ea0f400, z, m, n, d)
#define VEC_FCMGE(z, m, n, d) VECTOR(0x6e20e400, z, m, n, d)
#define VEC_FCMEQ(z, m, n, d) VECTOR(0x4e20e400, z, m, n, d)
#define VEC_FSQRT(z, n, d) VECTOR(0x6ea1f800, z, 0, n, d)
#define VEC_FCVTL(n, d) VECTOR(0x0e217800, 1, 0, n, d)
#define VEC_SXTL(n, d) VECTOR(0x0f20a400, 0, 0, n, d)
#define VEC_SCVTF(z, n, d) VECTOR(0x4e21d800, z, 0, n, d)
#define VEC_UDOT(z, m, n, d) VECTOR(0x6e809400, z, m, n, d)

`

func spellNEON(routines []*routine) []byte {
	out := bytes.NewBufferString(header + neonMacros)
	for _, d := range data(routines) {
		for i, v := range d.values {
			fmt.Fprintf(out, "DATA %s<>+%d(SB)/%d, $%#x\n", d.name, i*d.size, d.size, v)
		}
		fmt.Fprintf(out, "GLOBL %s<>(SB), RODATA|NOPTR, $%d\n\n", d.name, d.size*len(d.values))
	}
	for _, r := range routines {
		fmt.Fprintf(out, "// func %s%s\nTEXT ·%[1]s(SB), NOSPLIT, $0-%[3]d\n", r.name, r.signature, r.frame().Bytes())
		for _, in := range r.code {
			arm64{out, r, in}.spell()
		}
		fmt.Fprint(out, "\tRET\n\n")
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}

// arm64 spells one instruction.
type arm64 struct {
	out *bytes.Buffer
	r   *routine
	in  instruction
}

func (a arm64) line(format string, args ...any) { fmt.Fprintf(a.out, "\t"+format+"\n", args...) }

// lanes names a vector register as elements of the given size.
func lanes(r *register, size int) string {
	return fmt.Sprintf("V%d.%s", r.number, map[int]string{1: "B16", 4: "S4", 8: "D2"}[size])
}

func (a arm64) float() string { return map[int]string{4: "FMOVS", 8: "FMOVD"}[a.in.size] }

func (a arm64) slot() string {
	slot, _ := a.r.slot(a.in.name)
	return slot.Asm()
}

// base returns a register that holds the instruction's address, less its offset.
func (a arm64) base() string {
	m := a.in.mem
	if m.index == nil {
		return fmt.Sprint("R", m.base.number)
	}
	a.line("ADD R%d<<%d, R%d, %s", m.index.number, bits.TrailingZeros(uint(m.scale)), m.base.number, neonScratch)
	return neonScratch
}

func (a arm64) mem() string { return fmt.Sprintf("%d(%s)", a.in.mem.offset, a.base()) }

// pointer returns the address as a register alone, which is all that some instructions take.
func (a arm64) pointer() string {
	base := a.base()
	if a.in.mem.offset == 0 {
		return "(" + base + ")"
	}
	a.line("ADD $%d, %s, %s", a.in.mem.offset, base, neonScratch)
	return "(" + neonScratch + ")"
}

func (a arm64) spell() {
	switch op := a.in.op; {
	case op < opZero:
		a.scalar()
	case op < opAdd:
		a.move()
	default:
		a.arithmetic()
	}
}

func (a arm64) scalar() {
	in := a.in
	switch in.op {
	case opArgument:
		_, narrow := a.r.slot(in.name)
		a.line("%s %s, R%d", map[bool]string{true: "MOVWU", false: "MOVD"}[narrow], a.slot(), in.dst.number)
	case opLoadInt:
		a.line("%s %s, R%d", map[int64]string{4: "MOVW", 8: "MOVD"}[in.imm], a.mem(), in.dst.number)
	case opSetInt:
		a.line("MOVD $%d, R%d", in.imm, in.dst.number)
	case opAddress:
		a.line("ADD $%d, %s, R%d", in.mem.offset, a.base(), in.dst.number)
	case opSubInt:
		a.line("SUB R%d, R%d", in.src[1].number, in.dst.number)
	case opMulInt:
		a.line("LSL $%d, R%d", bits.TrailingZeros64(uint64(in.imm)), in.dst.number)
	case opLabel:
		fmt.Fprintf(a.out, "\n%s:\n", in.name)
	case opJump:
		a.line("B %s", in.name)
	case opJumpIfZero:
		a.line("CBZ R%d, %s", in.src[0].number, in.name)
	case opCountBelow, opCountAtLeast:
		a.line("SUBS $%d, R%d", in.imm, in.dst.number)
		a.line("%s %s", map[opcode]string{opCountBelow: "BLT", opCountAtLeast: "BGE"}[in.op], in.name)
	}
}

func (a arm64) move() {
	in := a.in
	switch in.op {
	case opZero:
		a.line("VMOVI $0, %s", lanes(in.dst, 1))
	case opConstant, opIota:
		a.line("MOVD $%s<>(SB), %s", in.datum().name, neonScratch)
		a.line("%s (%s), [%s]", map[opcode]string{opConstant: "VLD1R", opIota: "VLD1"}[in.op], neonScratch, lanes(in.dst, in.size))
	case opScalarArgument:
		a.line("%s %s, F%d", a.float(), a.slot(), in.dst.number)
		a.line("VDUP V%d.%s[0], %s", in.dst.number, a.float()[4:], lanes(in.dst, in.size))
	case opLoad:
		a.line("FMOVQ %s, F%d", a.mem(), in.dst.number)
	case opWiden:
		a.line("FMOVD %s, F%d", a.mem(), in.dst.number)
		a.line("VEC_FCVTL(%d, %[1]d)", in.dst.number)
	case opLoadIntegers:
		if in.size == 8 {
			a.line("FMOVD %s, F%d", a.mem(), in.dst.number)
			a.line("VEC_SXTL(%d, %[1]d)", in.dst.number)
		} else {
			a.line("FMOVQ %s, F%d", a.mem(), in.dst.number)
		}
		a.line("VEC_SCVTF(%d, %d, %[2]d)", in.size/8, in.dst.number)
	case opBroadcast:
		a.line("VLD1R %s, [%s]", a.pointer(), lanes(in.dst, in.size))
	case opStore:
		a.line("FMOVQ F%d, %s", in.src[0].number, a.mem())
	case opStoreFirst:
		a.line("%s F%d, %s", a.float(), in.src[0].number, a.mem())
	case opPrefetch:
		a.line("PRFM %s, PLDL1KEEP", a.pointer())
	case opReturnFirst:
		a.line("%s F%d, %s", a.float(), in.src[0].number, a.slot())
	case opReturnBits:
		a.line("FMOVD F%d, R%d", in.src[0].number, in.dst.number)
		a.line("AND $%d, R%d", in.imm, in.dst.number)
		a.line("MOVD R%d, %s", in.dst.number, a.slot())
	}
}

var neonEncoded = map[opcode]string{
	opAdd: "FADD", opSub: "FSUB", opMul: "FMUL", opDiv: "FDIV", opMin: "FMIN", opMax: "FMAX",
	opKeepAtLeast: "FCMGE", opKeepEqual: "FCMEQ", opDotQuads: "UDOT",
}

func (a arm64) arithmetic() {
	in, dst := a.in, a.in.dst
	three := func(name string, size int, first, second *register) {
		a.line("%s %s, %s, %s", name, lanes(second, size), lanes(first, size), lanes(dst, size))
	}
	if name := neonEncoded[in.op]; name != "" {
		a.line("VEC_%s(%d, %d, %d, %d)", name, in.size/8, in.src[1].number, in.src[0].number, dst.number)
	}
	switch in.op {
	case opKeepAtLeast, opKeepEqual:
		three("VAND", 1, dst, in.src[2])
	case opAnd, opOr:
		three(map[opcode]string{opAnd: "VAND", opOr: "VORR"}[in.op], 1, in.src[0], in.src[1])
	case opAddBits, opSubBits:
		three(map[opcode]string{opAddBits: "VADD", opSubBits: "VSUB"}[in.op], in.size, in.src[0], in.src[1])
	case opEvens, opOdds:
		three(map[opcode]string{opEvens: "VTRN1", opOdds: "VTRN2"}[in.op], int(in.imm), in.src[0], in.src[1])
	case opShiftLeft, opShiftRight:
		a.line("%s $%d, %s, %s", map[opcode]string{opShiftLeft: "VSHL", opShiftRight: "VUSHR"}[in.op], in.imm, lanes(in.src[0], in.size), lanes(dst, in.size))
	case opSqrt:
		a.line("VEC_FSQRT(%d, %d, %d)", in.size/8, in.src[0].number, dst.number)
	case opMulAdd, opMulSub:
		if dst.number == in.src[0].number || dst.number == in.src[1].number {
			panic(a.r.name + ": a multiply-add cannot replace its factor")
		}
		if dst.number != in.src[2].number {
			a.line("VMOV %s, %s", lanes(in.src[2], 1), lanes(dst, 1))
		}
		three(map[opcode]string{opMulAdd: "VFMLA", opMulSub: "VFMLS"}[in.op], in.size, in.src[0], in.src[1])
	case opSwap:
		if in.imm == 4 {
			a.line("VREV64 %s, %s", lanes(in.src[0], 4), lanes(dst, 4))
		} else {
			a.line("VEXT $8, %s, %[1]s, %s", lanes(in.src[0], 1), lanes(dst, 1))
		}
	}
}
