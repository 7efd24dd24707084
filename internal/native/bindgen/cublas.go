package main

import "strings"

const streamShim = "#include <stddef.h>\n#include <stdint.h>\ntypedef struct CUstream_st *cudaStream_t;"

var cuBLAS = &library{
	folder:  "internal/native/cublasapi",
	product: "cuBLAS",
	headers: []string{"cublas_api.h"},
	defines: []string{"CUBLASAPI"},
	shims: map[string]string{
		"driver_types.h": streamShim,
		"cuComplex.h":    "typedef struct { float x, y; } cuComplex; typedef struct { double x, y; } cuDoubleComplex;",
		"cuda_fp16.h":    "",
		"cuda_bf16.h":    "",
	},
	only: strings.Fields(`
		cublasStatus_t cublasHandle_t cublasOperation_t cublasPointerMode_t cublasComputeType_t cublasGemmAlgo_t
		cudaDataType libraryPropertyType
		cublasGetProperty cublasCreate_v2 cublasDestroy_v2 cublasSetStream_v2 cublasSetPointerMode_v2
		cublasGemmEx_64 cublasGemmStridedBatchedEx_64 cublas[SD]gemv_v2_64 cublasAxpyEx_64 cublasDotEx_64 cublasNrm2Ex_64`),
	members: strings.Fields(`
		CUBLAS_OP_[NT] CUBLAS_POINTER_MODE_* CUBLAS_COMPUTE_32F CUBLAS_COMPUTE_64F CUBLAS_GEMM_DEFAULT
		CUDA_R_16F CUDA_R_16BF CUDA_R_32F CUDA_R_64F M*OR_VERSION`),

	prefixes:   []string{"CUBLAS_", "cublas", "CUDA_", "cuda"},
	suffix:     "_64",
	typeSuffix: "_t",
	words:      spellings("16BF"),

	status:      "cublasStatus_t",
	errorPrefix: "CUBLAS_STATUS_",
	scoped:      true,

	pointers: []string{"cublas?gemv*.y"},
	types:    map[string]string{"cublas*.[ABCxy]": "uint64", "cublas*.result": "uint64"},
}
