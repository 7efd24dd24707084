package main

var nvtx = &library{
	folder:  "internal/native/nvtxapi",
	product: "NVTX",
	headers: []string{"nvtx3/nvToolsExtCuda.h"},
	defines: []string{"NVTX_NO_IMPL"},
	shims: map[string]string{
		"cuda.h": `typedef int CUdevice; typedef struct context *CUcontext;
			typedef struct stream *CUstream; typedef struct event *CUevent;`,
		// The width of wchar_t differs between platforms, so it stays behind a void pointer.
		"stddef.h": standardShims["stddef.h"] + "\ntypedef void wchar_t;",
	},
	only: []string{
		"nvtxRangeId_t", "nvtxMark[AW]", "nvtxRangeStart[AW]", "nvtxRangeEnd",
		"nvtxNameCuContext[AW]", "nvtxNameCuStream[AW]", "nvtxNameCuEvent[AW]",
	},

	prefixes: []string{"nvtx"},
	words:    spellings("ID"),
	rename:   map[string]string{"nvtxRangeId_t": "RangeID"},
}
