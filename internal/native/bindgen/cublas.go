package main

import "strings"

const streamShim = "#include <stddef.h>\n#include <stdint.h>\ntypedef struct CUstream_st *cudaStream_t;"

const complexShim = "typedef struct { float x, y; } cuComplex; typedef struct { double x, y; } cuDoubleComplex;"

var cuBLAS = &library{
	folder:  "internal/native/cublasapi",
	product: "cuBLAS",
	headers: []string{"cublas_api.h", "cublasLt.h"},
	defines: []string{"CUBLASAPI"},
	shims: map[string]string{
		"driver_types.h": streamShim,
		"cuComplex.h":    complexShim,
		"stdio.h":        "typedef struct file FILE;",
		"cuda_fp16.h":    "",
		"cuda_bf16.h":    "",
	},
	only: strings.Fields(`
		cublasStatus_t cublasHandle_t cublasOperation_t cublasPointerMode_t cublasComputeType_t cublasGemmAlgo_t
		cudaDataType libraryPropertyType
		cublasGetProperty cublasCreate_v2 cublasDestroy_v2 cublasSetStream_v2 cublasSetPointerMode_v2
		cublasGemmEx_64 cublasGemmStridedBatchedEx_64 cublas[SD]gemv_v2_64 cublasAxpyEx_64 cublasDotEx_64 cublasNrm2Ex_64
		cublasMath_t cublasSetMathMode cublasSetWorkspace_v2

		cublasLtHandle_t cublasLtMatmulDesc_t cublasLtMatrixLayout_t cublasLtMatmulPreference_t cublasLtMatmulAlgo_t
		cublasLtMatmulHeuristicResult_t cublasLtEpilogue_t cublasLtReductionScheme_t
		cublasLtMatmulDescAttributes_t cublasLtMatrixLayoutAttribute_t cublasLtMatmulPreferenceAttributes_t
		cublasLtMatmul cublasLtMatmulAlgoGetHeuristic
		cublasLtMatmulDescCreate cublasLtMatmulDescSetAttribute cublasLtMatmulDescDestroy
		cublasLtMatrixLayoutCreate cublasLtMatrixLayoutSetAttribute cublasLtMatrixLayoutDestroy
		cublasLtMatmulPreferenceCreate cublasLtMatmulPreferenceSetAttribute cublasLtMatmulPreferenceDestroy`),
	members: strings.Fields(`
		CUBLAS_OP_[NT] CUBLAS_POINTER_MODE_* CUBLAS_COMPUTE_32F CUBLAS_COMPUTE_64F CUBLAS_GEMM_DEFAULT
		CUDA_R_16F CUDA_R_16BF CUDA_R_32F CUDA_R_64F CUDA_R_8I CUDA_R_32I M*OR_VERSION
		CUBLAS_COMPUTE_32I CUBLAS_COMPUTE_32F_FAST_TF32 CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION
		CUBLASLT_EPILOGUE_DEFAULT CUBLASLT_EPILOGUE_BIAS CUBLASLT_EPILOGUE_[RG]ELU CUBLASLT_EPILOGUE_[RG]ELU_BIAS
		CUBLASLT_MATMUL_DESC_TRANS[AB] CUBLASLT_MATMUL_DESC_EPILOGUE CUBLASLT_MATMUL_DESC_BIAS_POINTER
		CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE
		CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_?_BYTES`),

	prefixes:   []string{"CUBLAS_", "CUBLAS", "cublas", "CUDA_", "cuda"},
	suffix:     "_64",
	typeSuffix: "_t",
	words:      spellings("16BF TF32 GELU ReLU Lt"),

	status:      "cublasStatus_t",
	errorPrefix: "CUBLAS_STATUS_",
	scoped:      true,
	defers:      true,

	results:  []string{"cublasLtMatmulAlgoGetHeuristic.returnAlgoCount"},
	pointers: []string{"cublas?gemv*.y", "cublasLtMatmulAlgoGetHeuristic.heuristicResultsArray"},
	types:    map[string]string{"cublas*.[ABCDxy]": "uint64", "cublas*.workspace": "uint64", "cublasLtMatmulDescCreate.scaleType": "DataType", "cublas*.result": "uint64"},
}
