package main

import "strings"

var nvrtc = &library{
	folder:  "internal/native/nvrtcapi",
	product: "NVRTC",
	headers: []string{"nvrtc.h"},
	only: strings.Fields(`
		nvrtcResult nvrtcProgram nvrtcVersion nvrtcGetErrorString nvrtcGet*SupportedArchs nvrtc*Program
		nvrtcAddNameExpression nvrtcGetLoweredName nvrtcGetProgramLog* nvrtcGetPTX* nvrtcGetCUBIN* nvrtcGetLTOIR*`),

	prefixes: []string{"NVRTC_", "nvrtc"},
	words:    spellings("LTOIR PCH PTX"),

	status:      "nvrtcResult",
	errorPrefix: "NVRTC_ERROR_",

	results: []string{"nvrtcCreateProgram.prog", "nvrtcGetLoweredName.lowered_name", "nvrtcGetNumSupportedArchs.numArchs"},
	pointers: strings.Fields(`
		nvrtcCreateProgram.headers nvrtcCreateProgram.includeNames nvrtcCompileProgram.options nvrtcDestroyProgram.prog
		nvrtcGetCUBIN.cubin nvrtcGetLTOIR.LTOIR nvrtcGetPTX.ptx nvrtcGetProgramLog.log nvrtcGetSupportedArchs.supportedArchs`),
}
