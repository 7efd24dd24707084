package machine_test

import (
	"slices"
	"strings"
)

// A form is PTX with holes for operands: <=T> is the result, and each <T> the
// next input. The type n is a 32-bit count. The code may use the registers q,
// h, r and d, of 1 to 64 bits, and 8 bytes each at [slot] and [cell], in global
// and shared memory.
type form string

// expand returns every choice among the alternatives in parentheses.
func expand(pattern string) []form {
	before, rest, found := strings.Cut(pattern, "(")
	if !found {
		return []form{form(pattern)}
	}
	var forms []form
	choices, after, _ := strings.Cut(rest, ")")
	for choice := range strings.SplitSeq(choices, ",") {
		forms = append(forms, expand(before+choice+after)...)
	}
	return forms
}

// typed expands the patterns with each of the types for T.
func typed(types string, patterns ...string) (forms []form) {
	for t := range strings.FieldsSeq(types) {
		for _, p := range patterns {
			forms = append(forms, expand(strings.ReplaceAll(p, "T", t))...)
		}
	}
	return forms
}

func untyped(patterns ...string) []form { return typed("-", patterns...) }

const (
	monadic = ".T <=T>, <T>"
	dyadic  = monadic + ", <T>"
	triadic = dyadic + ", <T>"

	integers  = "u16 s16 u32 s32 u64 s64"
	rounded   = "(.rn,.rz,.rm,.rp)"
	toInteger = "(.rni,.rzi,.rmi,.rpi)"
	relations = "(.eq,.ne,.lt,.le,.gt,.ge,.equ,.neu,.ltu,.leu,.gtu,.geu,.num,.nan)"
	bothHold  = "; selp.u32 r, 2, 0, q; selp.u32 r2, 1, 0, q2; or.b32 <=b32>, r, r2"
)

func allForms() []form {
	return slices.Concat(integerForms(), bitForms(), floatForms(), comparisonForms(), conversionForms(), videoForms(), atomicForms(), warpForms())
}

func integerForms() []form {
	const carryIn, carryOut = "add.cc.u32 r, <u32>, <u32>; ", "; addc.u32 <=u32>, 0, 0"
	return slices.Concat(
		typed(integers, "(add,sub,mul.lo,mul.hi,min,max,div,rem)"+dyadic, "(mad.lo,mad.hi,sad)"+triadic),
		typed("s16 s32 s64", "(abs,neg)"+monadic),
		typed("s32", "(add.sat,sub.sat,min.relu,max.relu)"+dyadic, "(mad,mad24).hi.sat"+triadic),
		typed("u16x2 s16x2", "(add,min,max)"+dyadic), typed("s16x2", "(min,max).relu"+dyadic),
		typed("u s", "mul.wide.T16 <=T32>, <T16>, <T16>", "mul.wide.T32 <=T64>, <T32>, <T32>",
			"mad.wide.T16 <=T32>, <T16>, <T16>, <T32>", "mad.wide.T32 <=T64>, <T32>, <T32>, <T64>"),
		typed("u32 s32", "mul24(.lo,.hi)"+dyadic, "mad24(.lo,.hi)"+triadic, "(dp4a,dp2a.lo,dp2a.hi)(.u32,.s32)"+triadic,
			"add.cc.T r, <T>, <T>"+carryOut, "mad(.lo,.hi).cc.T r, <T>, <T>, <T>"+carryOut,
			carryIn+"addc.cc.T r, <T>, <T>"+carryOut),
		typed("u64 s64", "add.cc.T d, <T>, <T>"+carryOut, "mad(.lo,.hi).cc.T d, <T>, <T>, <T>"+carryOut),
		typed("u32 s32 u64 s64", carryIn+"addc(,.cc)"+dyadic, carryIn+"madc(.lo,.hi)(,.cc)"+triadic,
			"sub.cc.u32 r, <u32>, <u32>; subc(,.cc)"+dyadic, "(add,sub).cc"+dyadic),
	)
}

func bitForms() []form {
	return slices.Concat(
		typed("pred b16 b32 b64", "(and,or,xor)"+dyadic, "not"+monadic),
		typed("b16 b32 b64", "cnot"+monadic, "(shl,shr)"+monadic+", <n>"), typed(integers, "shr"+monadic+", <n>"),
		typed("b32 b64", "(popc,clz).T <=u32>, <T>", "brev"+monadic, "bfi"+dyadic+", <n>, <n>"),
		typed("u32 s32 u64 s64", "bfind(,.shiftamt).T <=u32>, <T>", "bfe"+monadic+", <n>, <n>"),
		typed("u32 s32", "szext(.clamp,.wrap)"+monadic+", <n>"),
		typed("b32", "lop3"+triadic+", (0x01,0x1A,0x80,0x96,0xCA,0xE8,0xFE)", "shf(.l,.r)(.clamp,.wrap)"+dyadic+", <n>",
			"bmsk(.clamp,.wrap).T <=T>, <n>, <n>", "prmt.T(,.f4e,.b4e,.rc8,.ecl,.ecr,.rc16) <=T>, <T>, <T>, <T>",
			"and.b32 r, <n>, 31; rem.s32 r2, <s32>, 9; fns"+monadic+", r, r2"),
		untyped("mov.b32 <=b32>, {<b16>, <b16>}", "mov.b64 <=b64>, {<b32>, <b32>}", "mov.b64 <=b64>, {<b16>, <b16>, <b16>, <b16>}",
			"mov.b64 {r, <=b32>}, <b64>", "mov.b32 {h, <=b16>}, <b32>"),
	)
}

func floatForms() []form {
	return slices.Concat(
		typed("f32", "(add,sub,mul)(,.rn,.rz,.rm,.rp)(,.ftz)(,.sat)"+dyadic, "(fma,mad)"+rounded+"(,.ftz)(,.sat)"+triadic,
			"div(.approx,.full,.rn,.rz,.rm,.rp)(,.ftz)"+dyadic, "(rcp,sqrt)(.approx,.rn,.rz,.rm,.rp)(,.ftz)"+monadic,
			"(rsqrt,sin,cos,lg2,ex2).approx(,.ftz)"+monadic, "tanh.approx"+monadic),
		typed("f64", "(add,sub,mul)(,.rn,.rz,.rm,.rp)"+dyadic, "(fma,mad)"+rounded+triadic, "div"+rounded+dyadic,
			"(rcp,sqrt)"+rounded+monadic, "(rcp.approx.ftz,rsqrt.approx,rsqrt.approx.ftz,abs,neg)"+monadic, "(min,max)"+dyadic),
		typed("f32 f64", "copysign"+dyadic, "testp(.finite,.infinite,.number,.notanumber,.normal,.subnormal).T <=pred>, <T>"),
		typed("f32 f16 f16x2", "(abs,neg)(,.ftz)"+monadic, "(min,max)(,.ftz)(,.NaN)(,.xorsign.abs)"+dyadic),
		typed("f16 f16x2", "(add,sub,mul)(,.rn)(,.ftz)(,.sat)"+dyadic, "fma.rn(,.ftz)(,.sat,.relu)"+triadic, "(ex2,tanh).approx"+monadic),
		typed("bf16 bf16x2", "(add,sub,mul)(,.rn)"+dyadic, "fma.rn(,.relu)"+triadic, "(abs,neg,ex2.approx.ftz,tanh.approx)"+monadic,
			"(min,max)(,.NaN)(,.xorsign.abs)"+dyadic),
	)
}

func comparisonForms() []form {
	const compared = ".T <=pred>, <T>, <T>"
	return slices.Concat(
		typed("b16 b32 b64", "setp(.eq,.ne)"+compared),
		typed(integers, "setp(.eq,.ne,.lt,.le,.gt,.ge)"+compared), typed("u16 u32 u64", "setp(.lo,.ls,.hi,.hs)"+compared),
		typed("f32 f16", "setp"+relations+"(,.ftz)"+compared), typed("f64 bf16", "setp"+relations+compared),
		typed("f16x2 bf16x2", "setp"+relations+".T q|q2, <T>, <T>"+bothHold, "set(.lt,.geu)(.T,.u32,.s32).T <=T>, <T>, <T>",
			"set.le.or.T.T <=T>, <T>, <T>, <pred>"),
		typed("f16x2", "setp.eq.ftz.T q|q2, <T>, <T>"+bothHold, "set.eq.ftz.T.T <=T>, <T>, <T>"),
		typed("s32 u64 f32 f64 f16x2 bf16x2", "setp.lt(.and,.or,.xor).T q|q2, <T>, <T>, (,!)<pred>"+bothHold),
		typed(integers+" f32 f64 f16", "set(.lt,.ne)(.u32,.s32).T <=b32>, <T>, <T>", "set.ge(.f16,.bf16).T <=b16>, <T>, <T>"),
		typed(integers+" f32 f64", "set.gt.f32.T <=f32>, <T>, <T>", "set.gt.and.u32.T <=u32>, <T>, <T>, <pred>",
			"selp"+dyadic+", <pred>", "slct.T.s32 <=T>, <T>, <T>, <s32>", "slct(,.ftz).T.f32 <=T>, <T>, <T>, <f32>"),
		typed("f16 bf16", "set(.le,.neu)(.u16,.s16).T <=b16>, <T>, <T>"), typed("bf16", "set.le(.u32,.s32).T <=b32>, <T>, <T>"),
		typed("f32", "set.eq.ftz(.u32,.f32).T <=b32>, <T>, <T>"),
	)
}

func conversionForms() []form {
	const whole = "u8 s8 " + integers
	var forms []form
	for to := range strings.FieldsSeq(whole) {
		operands := "." + to + ".T <=" + to + ">, <T>"
		forms = slices.Concat(forms, typed(whole, "cvt"+operands),
			typed("f32", "cvt"+toInteger+"(,.ftz)(,.sat)"+operands), typed("f16 f64", "cvt"+toInteger+"(,.sat)"+operands))
		if to[1] != '8' {
			forms = slices.Concat(forms, typed("bf16", "cvt"+toInteger+operands, "cvt"+rounded+".T."+to+" <=T>, <"+to+">"))
		}
		for from := range strings.FieldsSeq(whole) {
			// Saturation is allowed only where it can happen.
			if widthOf(to) < widthOf(from) || to[0] != from[0] && (from[0] == 's' || widthOf(to) == widthOf(from)) {
				forms = append(forms, typed(from, "cvt.sat"+operands)...)
			}
		}
	}
	return slices.Concat(forms,
		typed(whole, "cvt"+rounded+"(,.sat).f16.T <=f16>, <T>", "cvt"+rounded+"(,.ftz)(,.sat).f32.T <=f32>, <T>", "cvt"+rounded+"(,.sat).f64.T <=f64>, <T>"),
		typed("f32", "cvt(,.rni,.rzi,.rmi,.rpi)(,.ftz)(,.sat).T"+monadic), typed("f16 f64", "cvt(,.rni,.rzi,.rmi,.rpi)(,.sat).T"+monadic),
		typed("bf16", "cvt"+toInteger+".T"+monadic),
		typed("f16 bf16", "cvt(.rn,.rz)(.relu,.satfinite,.relu.satfinite).T.f32 <=T>, <f32>", "cvt(.rn,.rz)(,.relu)(,.satfinite).Tx2.f32 <=Tx2>, <f32>, <f32>",
			"cvt"+rounded+".T.f64 <=T>, <f64>", "cvt.f64.T <=f64>, <T>", "cvt(,.ftz).f32.T <=f32>, <T>"),
		typed("e4m3x2 e5m2x2", "cvt.rn.satfinite(,.relu).T.f32 <=b16>, <f32>, <f32>", "cvt.rn.satfinite(,.relu).T.f16x2 <=b16>, <f16x2>",
			"cvt.rn(,.relu).f16x2.T <=f16x2>, <b16>"),
		untyped("cvt"+rounded+"(,.ftz)(,.sat).f16.f32 <=f16>, <f32>", "cvt"+rounded+"(,.ftz).bf16.f32 <=bf16>, <f32>",
			"cvt"+rounded+"(,.ftz)(,.sat).f32.f64 <=f32>, <f64>", "cvt(,.ftz)(,.sat).f64.f32 <=f64>, <f32>", "cvt.sat.f32.f16 <=f32>, <f16>",
			"cvt(,.rn,.rz,.rm,.rp).bf16.f16 <=bf16>, <f16>", "cvt(,.rn,.rz,.rm,.rp).f16.bf16 <=f16>, <bf16>",
			"cvt(.rna,.rna.satfinite,.rn,.rz,.rn.relu,.rz.relu).tf32.f32 <=b32>, <f32>",
			"cvt.pack.sat(.u16,.s16).s32 <=b32>, <s32>, <s32>", "cvt.pack.sat(.u8,.s8,.u4,.s4,.u2,.s2).s32.b32 <=b32>, <s32>, <s32>, <b32>"),
	)
}

func videoForms() []form {
	const signs, two = "(.u32.u32.u32,.s32.s32.s32,.u32.s32.u32,.s32.u32.s32)", " <=b32>, <b32>, <b32>"
	const three = two + ", <b32>"
	return untyped(
		"(vadd,vsub,vabsdiff,vmin,vmax,vavrg)(2,4)"+signs+"(,.sat,.add)"+three,
		"vset(2,4)(.u32.u32,.s32.s32,.s32.u32)(.eq,.lt,.ge)(,.add)"+three,
		"vsub4.s32.s32.u32(,.add) <=b32>.b310, <b32>.b7052, <b32>.b1146, <b32>", "vsub2.s32.s32.u32(,.add) <=b32>.h1, <b32>.h20, <b32>.h13, <b32>",
		"(vadd,vsub,vabsdiff,vmin,vmax)"+signs+"(,.sat)"+two,
		"(vadd,vabsdiff,vmax)(.u32.u32.u32,.s32.s32.s32)(.add,.min,.max) <=b32>, <b32>.b1, <b32>.h1, <b32>",
		"vadd"+signs+"(,.sat) <=b32>(.b2,.h0), <b32>.h0, <b32>.b3, <b32>",
		"(vshl,vshr)(.u32.u32,.s32.s32).u32(.clamp,.wrap) <=b32>, <b32>(,.h1), <n>",
		"vset(.u32.u32,.s32.s32)(.ne,.le,.gt)"+two,
	)
}

func atomicForms() []form {
	var forms []form
	for _, at := range []string{".global [slot]", ".shared [cell]"} {
		space, address, _ := strings.Cut(at, " ")
		update := func(bits, types, op string) []form {
			return typed(types, "st"+space+".b"+bits+" "+address+", <T>; "+op+"; ld"+space+".b"+bits+" <=T>, "+address)
		}
		apply := func(bits, types, ops string) []form {
			old := map[string]string{"16": "h", "32": "r", "64": "d"}[bits]
			return slices.Concat(update(bits, types, "red"+space+ops+".T "+address+", <T>"), update(bits, types, "atom"+space+ops+".T "+old+", "+address+", <T>"))
		}
		forms = slices.Concat(forms,
			apply("32", "b32", "(.and,.or,.xor)"), apply("64", "b64", "(.and,.or,.xor)"), apply("32", "u32", "(.inc,.dec)"),
			apply("32", "u32 s32", "(.add,.min,.max)"), apply("64", "u64 s64", "(.min,.max)"), apply("64", "u64 f64", ".add"),
			apply("32", "f32", ".add"), apply("16", "f16 bf16", ".add.noftz"), apply("32", "f16x2 bf16x2", ".add.noftz"),
			update("32", "b32", "atom"+space+".exch.T r, "+address+", <T>"), update("64", "b64", "atom"+space+".exch.T d, "+address+", <T>"),
			update("16", "b16", "atom"+space+".cas.T h, "+address+", <T>, <T>"), update("32", "b32", "atom"+space+".cas.T r, "+address+", <T>, <T>"),
			update("64", "b64", "atom"+space+".cas.T d, "+address+", <T>, <T>"),
			typed("u8 s8 u16 s16 u32 s32", "st"+space+".b64 "+address+", <b64>; ld"+space+".T <=b64>, "+address),
		)
	}
	return slices.Concat(forms,
		typed("f16 bf16", "st.global.v2.b16 [slot], {<T>, <T>}; red.global(.add,.min,.max).noftz.v2.T [slot], {<T>, <T>}; ld.global.b32 <=Tx2>, [slot]"),
		typed("f32", "st.global.v2.T [slot], {<T>, <T>}; atom.global.add.v2.T {r, r2}, [slot], {<T>, <T>}; ld.global.b64 <=b64>, [slot]"))
}

func warpForms() []form {
	return untyped(
		"shfl.sync(.up,.down,.bfly,.idx).b32 <=b32>, <b32>, <n>, (0,31,0x1800,0x181F,<b32>), -1",
		"shfl.sync(.up,.down,.bfly,.idx).b32 r|<=pred>, <b32>, <n>, <b32>, -1",
		"setp.ne.u32 q, <n>, 31; vote.sync(.all,.any,.uni).pred <=pred>, (,!)q, -1", "vote.sync.ballot.b32 <=b32>, <pred>, -1",
		"match(.any,.all).sync.b32 <=b32>, <b32>, -1", "match(.any,.all).sync.b64 <=b32>, <b64>, -1", "match.all.sync.b32 r|<=pred>, <b32>, -1",
		"mov.b32 r, <b32>; redux.sync(.add,.min,.max)(.u32,.s32) <=b32>, <b32>, -1", "mov.b32 r, <b32>; redux.sync(.and,.or,.xor).b32 <=b32>, <b32>, -1",
	)
}
