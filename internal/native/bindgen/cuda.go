package main

var cuda = &library{
	folder:  "cuda/driver",
	product: "CUDA",
	headers: []string{"cuda.h", "cudaGL.h", "cudaTypedefs.h", "cudaGLTypedefs.h"},
	shims:   map[string]string{"GL/gl.h": "#pragma once\ntypedef unsigned GLuint, GLenum;"},
	skip:    []string{"cuuint*_t", "*_AS_INT"},

	prefixes: []string{"CUDA_", "CU_", "CU", "cu"},
	words: spellings(`
		AD API AYUV BC1 BC2 BC3 BC4 BC5 BC6H BC7 BFloat16 CA CAS CDP CG CIG CPU CTA CU CUDA D3D11 D3D12 DMA ECC ELF
		FD FIFO FMA FTZ GL GPU HW ID IO IPC JIT KMT LOD LTO LZ4 MPS NaN NUMA NV NV12 NV16 NVCL NVLink NVVM OOB P2P
		PC PCI PCIe POSIX PTX RDMA RPC SF16 SIMD SM SM3X SRGB TCC TFloat32 TR TRSA TRSF UF16 UUID VA VMM YUV444 YUY2
		2DArray ComputeMode ConstBank CUContext DeviceMap DevProp DevSide DMABuf Im2Col IOMemory MemHostAlloc MemHostRegister
		MemOps MemoryType MemPool MemSync NumSlices NVSciBuf NVSciSync ReadWrite ResourceType SharedConfig SharedMem
		SurfaceCubemap SurfRef TexRef TextureCubemap WriteCombined`),
	rename: map[string]string{
		"CUdeviceptr": "DevicePtr",
		"CUlibraryHostUniversalFunctionAndDataTable": "HostUniversalFunctionAndDataTable",
		"CUDA_VERSION":                      "HeaderVersion",
		"CUDA_POINTER_ATTRIBUTE_P2P_TOKENS": "P2PTokens",
		"CUtensorMapL2promotion":            "TensorMapL2Promotion",
		"CUtensorMapFloatOOBfill":           "TensorMapFloatOOBFill",
		"CUoccupancyB2DSize":                "OccupancyB2DSize",
	},
	parameterNames: map[string]string{
		"error": "status", "map": "descs", "pCopy": "params", "pCudaDeviceCount": "found",
		"hfunc": "fn", "hmod": "mod", "pam": "mode", "pbase": "base", "pbias": "bias", "pconfig": "config",
		"pctx": "ctx", "pdptr": "dptr", "pfm": "mode", "pi": "value", "pmaxAniso": "maxAniso",
		"pmaxMipmapLevelClamp": "maxClamp", "pminMipmapLevelClamp": "minClamp", "pp": "p",
		"psize": "size", "pvalue": "value",
	},
	notes: map[string]string{
		"TensorMap":    "C aligns it to 128 bytes, which a Go type cannot ask for:\nplace it at such an address in a larger buffer.",
		"LogsCallback": "It must not be a Go function: see the package's documentation.",
	},

	status:      "CUresult",
	errorPrefix: "CUDA_ERROR_",
	versions:    &versions{prefix: "PFN_", baseline: 12000},

	results: []string{
		// Structs that the driver fills entirely.
		"cu*GetDescriptor.pArrayDescriptor", "cu*GetDevResource.resource", "cu*GetMemoryRequirements.memoryRequirements",
		"cu*GetSparseProperties.sparseProperties", "cu*GetAttribute.value_out", "cuCtxGetExecAffinity.pExecAffinity",
		"cuDeviceGetProperties.prop", "cuDeviceGetUuid.uuid", "cuGraph*NodeGetParams.*", "cuGraphExecUpdate.resultInfo",
		"cuIpcGet*Handle.pHandle", "cuMemGetAllocationPropertiesFromHandle.prop", "cuMemPoolExportPointer.shareData_out",
		"cu*ObjectGet*Desc.p*Desc",

		// Addresses.
		"cuFuncGetName.name", "cuKernelGetName.name", "cuGetError*.pStr", "cuGetExportTable.ppExportTable",
		"cuGetProcAddress.pfn", "cuLibraryGetUnifiedFunction.fptr", "cuLinkComplete.cubinOut", "cuMemAllocHost.pp",
		"cuMemHostAlloc.pp",

		// Single values beside a count, or with a plural name.
		"cu*.errorIndex", "cu*.failIdx", "cuCtxCreate.pctx", "cuDevResourceGenerateDesc.phDesc",
		"cuDeviceGetTexture1DLinearMaxWidth.maxWidthInElements", "cuDeviceTotalMem.bytes",
		"cuEventElapsedTime.pMilliseconds", "cuGLGetDevices.pCudaDeviceCount", "cuGLMapBufferObject*.size",
		"cuGraphAdd*Node.phGraphNode", "cuLibraryGet*.bytes", "cuLibraryLoad*.library", "cuLinkCreate.stateOut",
		"cuMipmappedArrayCreate.pHandle", "cuModuleGetGlobal.bytes", "cuModuleLoadDataEx.module",
		"cuOccupancyAvailableDynamicSMemPerBlock.dynamicSmemSize", "cuOccupancyMaxActive*.num*",
		"cuStreamGetCaptureInfo.captureStatus_out", "cuStreamGetCaptureInfo.graph_out", "cuStreamGetCaptureInfo.id_out",
		"cuStreamGetCaptureInfo.numDependencies_out", "cuTexRefGetFormat.*", "cuTexRefGetMipmapLevelBias.pbias",
		"cuUserObjectCreate.object_out",
	},
	pointers: []string{
		// Arrays and buffers.
		"cu*.*ptionValues", "cu*.*ptionsValues", "cu*.*ptions", "cu*.paramArray", "cu*.paramsArray", "cu*.resources",
		"cu*AtomicCapabilities.capabilities", "cu*BatchAsync.attr*", "cu*BatchAsync.dptrs", "cu*BatchAsync.dsts",
		"cu*BatchAsync.opList", "cu*BatchAsync.prefetchLoc*", "cu*BatchAsync.sizes", "cu*BatchAsync.srcs",
		"cu*GetAttributes.*", "cuDeviceGetLuid.luid", "cuDeviceGetName.name", "cuDeviceGetPCIBusId.pciBusId",
		"cuGLGetDevices.pCudaDevices", "cuLaunch*.extra", "cuLaunch*.kernelParams",
		"cuLaunchCooperativeKernelMultiDevice.launchParamsList", "cuLibraryEnumerateKernels.kernels",
		"cuMemMapArrayAsync.mapInfoList", "cuModuleEnumerateFunctions.functions",
		"cuStreamUpdateCaptureDependencies.dependencies", "cuTexRef*BorderColor.pBorderColor",

		// Arrays and buffers whose size the driver reads and then writes.
		"cuCoredump*.size", "cuDevSmResourceSplitByCount.*", "cuGraphGet*.*", "cuGraphNodeGetDependen*.*",
		"cuLogsDump*.*",

		// Inputs that are not declared const, some also written.
		"cuCheckpointProcess*.args", "cuCtxCreate.ctxCreateParams", "cuGraph*SetParams.nodeParams",
		"cuGraphAdd*Node.nodeParams", "cuGraphInstantiateWithParams.instantiateParams", "cuMem*.location",
		"cuMemPoolImportPointer.shareData", "cuThreadExchangeStreamCaptureMode.mode",

		// Asking for the dependencies without their edge data can fail the call.
		"cuStreamGetCaptureInfo.dependencies_out", "cuStreamGetCaptureInfo.edgeData_out",

		// Written in place, at an alignment that a result could not have.
		"cuTensorMap*.tensorMap",
	},
	types: map[string]string{
		// Integers, or addresses mixed with integers.
		"*.userData":        "uintptr",
		"cuLaunch*.extra":   "*uintptr",
		"cu*.*ptionValues":  "*uintptr",
		"cu*.*ptionsValues": "*uintptr",
		"cuMemImportFromShareableHandle.osHandle":   "uintptr",
		"cuMemPoolImportFromShareableHandle.handle": "uintptr",
		"cuUserObjectCreate.ptr":                    "uintptr",

		// Code, and other libraries' objects.
		"*.nvSci*":                         "uintptr",
		"*NVSciSync.fence":                 "uintptr",
		"*Win32.handle":                    "uintptr",
		"CtxCIGParam.sharedData":           "uintptr",
		"HostUniversal*.*Table":            "uintptr",
		"cuGetProcAddress.pfn":             "uintptr",
		"cuLibraryGetUnifiedFunction.fptr": "uintptr",

		// Device addresses.
		"AccessPolicyWindow.base_ptr":      "DevicePtr",
		"MemDecompressParams.dst":          "DevicePtr",
		"MemDecompressParams.dstActBytes":  "DevicePtr",
		"MemDecompressParams.src":          "DevicePtr",
		"cuMemRetainAllocationHandle.addr": "DevicePtr",
		"cuTensorMap*.globalAddress":       "DevicePtr",

		// Host memory, which may be Go's.
		"*Win32.name":     "unsafe.Pointer",
		"Mem*.win32*":     "unsafe.Pointer",
		"Memcpy*.???Host": "unsafe.Pointer",
	},

	seam:     true,
	borrowed: []string{"cuLaunch*Kernel.*", "cuLaunchKernelEx.*"},
}
