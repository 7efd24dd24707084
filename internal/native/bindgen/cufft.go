package main

import "strings"

var cuFFT = &library{
	folder:  "internal/native/cufftapi",
	product: "cuFFT",
	headers: []string{"cufft.h"},
	shims:   map[string]string{"driver_types.h": streamShim, "cuComplex.h": complexShim},
	only: strings.Fields(`
		cufftResult cufftType cufftHandle CUFFT_FORWARD CUFFT_INVERSE
		cufftGetVersion cufftCreate cufftDestroy cufftSetAutoAllocation cufftMakePlanMany64 cufftSetWorkArea cufftSetStream
		cufftExec[CRDZ]2[CRDZ]`),

	prefixes: []string{"CUFFT_", "cufft"},
	words:    spellings("C2C C2R R2C D2Z Z2D Z2Z NVRTC NVSHMEM"),

	status:      "cufftResult",
	errorPrefix: "CUFFT_",
	scoped:      true,
	defers:      true,

	pointers: []string{"cufftMakePlanMany*.n", "cufftMakePlanMany*.?nembed", "cufftExec*.?data"},
	types:    map[string]string{"cufftExec*.?data": "uint64", "cufftSetWorkArea.workArea": "uint64"},
}
