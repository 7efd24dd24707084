package main

import "strings"

var nccl = &library{
	folder:  "internal/native/ncclapi",
	product: "NCCL",
	headers: []string{"nccl.h"},
	shims:   map[string]string{"cuda_runtime.h": streamShim, "cuda_fp16.h": "", "limits.h": ""},
	only: strings.Fields(`
		ncclResult_t ncclComm_t ncclUniqueId ncclConfig_t ncclRedOp_t ncclDataType_t NCCL_API_MAGIC
		ncclGetVersion ncclGetUniqueId ncclGetLastError ncclCommInitRankConfig ncclCommGetAsyncError
		ncclCommCount ncclCommUserRank ncclCommFinalize ncclCommDestroy ncclCommAbort ncclGroupStart ncclGroupEnd
		ncclAllReduce ncclBroadcast ncclReduce ncclAllGather ncclReduceScatter ncclSend ncclRecv`),
	members: strings.Fields(`ncclSum ncclProd ncclMax ncclMin ncclAvg ncclInt[0-9]* ncclUint* ncclFloat[136]? ncclBfloat16`),

	prefixes:   []string{"NCCL_", "nccl"},
	typeSuffix: "_t",
	words:      spellings("API ID"),

	status:      "ncclResult_t",
	errorPrefix: "nccl",
	scoped:      true,
	skip:        []string{"ncclNumResults"}, // the enum's last value, which changes between versions

	results:  []string{"ncclGetUniqueId.uniqueId"},
	pointers: []string{"ncclCommInitRankConfig.config"},
	types:    map[string]string{"nccl*.sendbuff": "uint64", "nccl*.recvbuff": "uint64"},
}
