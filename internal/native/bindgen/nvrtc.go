package main

var nvrtc = &library{
	folder:  "internal/native/nvrtcapi",
	headers: []string{"nvrtc.h"},

	prefixes: []string{"NVRTC_", "nvrtc"},
	words:    spellings("LTOIR PCH PTX"),

	status:      "nvrtcResult",
	errorPrefix: "NVRTC_ERROR_",

	results: []string{
		"nvrtcCreateProgram.prog",
		"nvrtcGetLoweredName.lowered_name",
		"nvrtcGetNumSupportedArchs.numArchs",
	},
	pointers: []string{
		"nvrtcCreateProgram.headers",
		"nvrtcCreateProgram.includeNames",
		"nvrtcCompileProgram.options",
		"nvrtcDestroyProgram.prog",
		"nvrtcGetCUBIN.cubin",
		"nvrtcGetLTOIR.LTOIR",
		"nvrtcGetOptiXIR.optixir",
		"nvrtcGetPTX.ptx",
		"nvrtcGetProgramLog.log",
		"nvrtcGetSupportedArchs.supportedArchs",
	},
	types: map[string]string{"nvrtcSetFlowCallback.payload": "uintptr"},

	// It calls the flow callback.
	reentrant: []string{"nvrtcCompileProgram"},
}
