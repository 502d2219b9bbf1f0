package main

import (
	"bytes"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/printer"
	"github.com/mmcloughlin/avo/reg"
)

// x86Ints leaves out the frame pointer, and R15, which dynamic linking takes.
var x86Ints = []reg.GPPhysical{reg.RAX, reg.RBX, reg.RCX, reg.RDX, reg.RSI, reg.RDI, reg.R8, reg.R9, reg.R10, reg.R11, reg.R12, reg.R13, reg.R14}

func spellX86(routines []*routine) []byte {
	c := build.NewContext()
	for _, d := range data(routines) {
		c.StaticGlobal(d.name)
		c.DataAttributes(attr.RODATA | attr.NOPTR)
		for _, v := range d.values {
			if d.size == 8 {
				c.AppendDatum(operand.U64(v))
			} else {
				c.AppendDatum(operand.U32(v))
			}
		}
	}
	for _, r := range routines {
		c.Function(r.name)
		c.Attributes(attr.NOSPLIT)
		c.Signature(r.frame())
		for _, in := range r.code {
			x86{c, r, in}.spell()
		}
		c.VZEROUPPER()
		c.RET()
	}
	file, err := c.Result()
	check(err)
	check(pass.Compile.Execute(file))
	text, err := printer.NewGoAsm(printer.Config{}).Print(file)
	check(err)
	_, text, _ = bytes.Cut(text, []byte("\n\n"))
	return append([]byte(header), text...)
}

// x86 spells one instruction. Go writes operands in the reverse of Intel's order.
type x86 struct {
	*build.Context
	r  *routine
	in instruction
}

type form = func(...operand.Op)

// by returns the form for the instruction's element size.
func (x x86) by(double, single form) form {
	if x.in.size == 8 {
		return double
	}
	return single
}

func (x x86) sized(r *register, bytes int) operand.Op {
	return reg.Vector.Lookup(reg.Index(r.number), map[int]reg.Spec{16: reg.S128, 32: reg.S256, 64: reg.S512}[bytes])
}

func (x x86) operand(r *register) operand.Op {
	if r.vector {
		return x.sized(r, x.in.bytes)
	}
	return x86Ints[r.number]
}

func (x x86) dst() operand.Op      { return x.operand(x.in.dst) }
func (x x86) src(i int) operand.Op { return x.operand(x.in.src[i]) }
func (x x86) label() operand.Op    { return operand.LabelRef(x.in.name) }

func (x x86) mem() operand.Mem {
	a := x.in.mem
	m := operand.Mem{Base: x86Ints[a.base.number], Disp: a.offset}
	if a.index != nil {
		m = m.Idx(x86Ints[a.index.number], uint8(a.scale))
	}
	return m
}

func (x x86) datum() operand.Mem {
	return operand.NewDataAddr(operand.NewStaticSymbol(x.in.datum().name), 0)
}

func (x x86) spell() {
	binary := map[opcode]form{
		opAdd: x.by(x.VADDPD, x.VADDPS), opSub: x.by(x.VSUBPD, x.VSUBPS),
		opMul: x.by(x.VMULPD, x.VMULPS), opDiv: x.by(x.VDIVPD, x.VDIVPS),
		opAnd: x.VANDPS, opOr: x.VORPS,
		opAddBits: x.by(x.VPADDQ, x.VPADDD), opSubBits: x.by(x.VPSUBQ, x.VPSUBD),
		opMulPairs: x.VPMADDWD, opDotQuads: x.VPDPBUSD,
	}
	switch op := x.in.op; {
	case binary[op] != nil:
		binary[op](x.src(1), x.src(0), x.dst())
	case op < opZero:
		x.scalar()
	case op < opAdd:
		x.move()
	case op < opSwap:
		x.arithmetic()
	default:
		x.shuffle()
	}
}

func (x x86) scalar() {
	imm := operand.I32(x.in.imm)
	switch x.in.op {
	case opArgument:
		if slot, narrow := x.r.slot(x.in.name); narrow {
			x.MOVL(slot, x86Ints[x.in.dst.number].As32())
		} else {
			x.MOVQ(slot, x.dst())
		}
	case opLoadInt:
		if x.in.imm == 4 {
			x.MOVLQSX(x.mem(), x.dst())
		} else {
			x.MOVQ(x.mem(), x.dst())
		}
	case opSetInt:
		x.MOVQ(imm, x.dst())
	case opAddress:
		x.LEAQ(x.mem(), x.dst())
	case opSubInt:
		x.SUBQ(x.src(1), x.dst())
	case opMulInt:
		x.IMUL3Q(imm, x.dst(), x.dst())
	case opLabel:
		x.Label(x.in.name)
	case opJump:
		x.JMP(x.label())
	case opJumpIfZero:
		x.TESTQ(x.src(0), x.src(0))
		x.JEQ(x.label())
	case opCountBelow:
		x.SUBQ(imm, x.dst())
		x.JLT(x.label())
	case opCountAtLeast:
		x.SUBQ(imm, x.dst())
		x.JGE(x.label())
	}
}

func (x x86) move() {
	broadcast, storeFirst := x.by(x.VBROADCASTSD, x.VBROADCASTSS), x.by(x.VMOVSD, x.VMOVSS)
	switch x.in.op {
	case opZero:
		x.VXORPS(x.dst(), x.dst(), x.dst())
	case opConstant:
		broadcast(x.datum(), x.dst())
	case opIota:
		x.VMOVUPS(x.datum(), x.dst())
	case opScalarArgument:
		slot, _ := x.r.slot(x.in.name)
		broadcast(slot, x.dst())
	case opLoad:
		x.VMOVUPS(x.mem(), x.dst())
	case opWiden:
		x.VCVTPS2PD(x.mem(), x.dst())
	case opLoadIntegers:
		x.by(x.VCVTDQ2PD, x.VCVTDQ2PS)(x.mem(), x.dst())
	case opBroadcast:
		broadcast(x.mem(), x.dst())
	case opStore:
		x.VMOVUPS(x.src(0), x.mem())
	case opStoreFirst:
		storeFirst(x.sized(x.in.src[0], 16), x.mem())
	case opPrefetch:
		x.PREFETCHT0(x.mem())
	case opReturnFirst:
		slot, _ := x.r.slot(x.in.name)
		storeFirst(x.sized(x.in.src[0], 16), slot)
	case opReturnBits:
		slot, _ := x.r.slot(x.in.name)
		x.VMOVQ(x.sized(x.in.src[0], 16), x.dst())
		x.ANDQ(operand.I32(x.in.imm), x.dst())
		x.MOVQ(x.dst(), slot)
	}
}

func (x x86) arithmetic() {
	const equal, atLeast = operand.U8(0), operand.U8(13)
	switch x.in.op {
	case opMin: // a NaN gives Intel's second source
		x.by(x.VMINPD, x.VMINPS)(x.src(0), x.src(1), x.dst())
	case opMax:
		x.by(x.VMAXPD, x.VMAXPS)(x.src(0), x.src(1), x.dst())
	case opShiftLeft:
		x.by(x.VPSLLQ, x.VPSLLD)(operand.U8(x.in.imm), x.src(0), x.dst())
	case opShiftRight:
		x.by(x.VPSRLQ, x.VPSRLD)(operand.U8(x.in.imm), x.src(0), x.dst())
	case opSqrt:
		x.by(x.VSQRTPD, x.VSQRTPS)(x.src(0), x.dst())
	case opMulAdd:
		x.fused(x.by(x.VFMADD231PD, x.VFMADD231PS), x.by(x.VFMADD213PD, x.VFMADD213PS))
	case opMulSub:
		x.fused(x.by(x.VFNMADD231PD, x.VFNMADD231PS), x.by(x.VFNMADD213PD, x.VFNMADD213PS))
	case opKeepAtLeast:
		x.keep(atLeast)
	case opKeepEqual:
		x.keep(equal)
	}
}

// fused picks the form of multiply-add that overwrites the right operand.
func (x x86) fused(overAddend, overFactor form) {
	switch x.dst() {
	case x.src(2):
		overAddend(x.src(0), x.src(1), x.dst())
	case x.src(0):
		overFactor(x.src(2), x.src(1), x.dst())
	case x.src(1):
		overFactor(x.src(2), x.src(0), x.dst())
	default:
		x.VMOVAPS(x.src(2), x.dst())
		overAddend(x.src(0), x.src(1), x.dst())
	}
}

func (x x86) keep(predicate operand.U8) {
	compare := x.by(x.VCMPPD, x.VCMPPS)
	if x.in.bytes < 64 {
		compare(predicate, x.src(1), x.src(0), x.dst())
		x.VANDPS(x.src(2), x.dst(), x.dst())
		return
	}
	compare(predicate, x.src(1), x.src(0), reg.K1)
	if x.in.size == 8 {
		x.VMOVAPD_Z(x.src(2), reg.K1, x.dst())
	} else {
		x.VMOVAPS_Z(x.src(2), reg.K1, x.dst())
	}
}

func (x x86) shuffle() {
	const swapPairs, swapHalves, oddLanes = operand.U8(0b10_11_00_01), operand.U8(0b01_00_11_10), operand.U8(0b1010_1010)
	type key struct {
		op    opcode
		block int64
	}
	a, dst := x.src(0), x.dst()
	switch (key{x.in.op, x.in.imm}) {
	case key{opSwap, 4}:
		x.VPERMILPS(swapPairs, a, dst)
	case key{opSwap, 8}:
		x.VPERMILPS(swapHalves, a, dst)
	case key{opSwap, 16}:
		x.VPERMPD(swapHalves, a, dst)
	case key{opSwap, 32}:
		x.VSHUFF64X2(swapHalves, a, a, dst)
	case key{opEvens, 4}:
		x.VMOVSLDUP(x.src(1), dst)
		x.VBLENDPS(oddLanes, dst, a, dst)
	case key{opOdds, 4}:
		x.VMOVSHDUP(a, dst)
		x.VBLENDPS(oddLanes, x.src(1), dst, dst)
	case key{opEvens, 8}:
		x.VUNPCKLPD(x.src(1), a, dst)
	case key{opOdds, 8}:
		x.VUNPCKHPD(x.src(1), a, dst)
	case key{opEvens, 16}:
		x.VPERM2F128(operand.U8(0x20), x.src(1), a, dst)
	case key{opOdds, 16}:
		x.VPERM2F128(operand.U8(0x31), x.src(1), a, dst)
	}
}
