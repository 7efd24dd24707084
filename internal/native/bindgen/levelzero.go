package main

import "strings"

var levelZero = &library{
	folder:  "internal/native/levelzeroapi",
	product: "Level Zero",
	headers: []string{"level_zero/ze_api.h"},
	// The first is of version 1.6, and the second is the loader's own.
	newer: `ze_result_t zeCommandListHostSynchronize(ze_command_list_handle_t hCommandList, uint64_t timeout);
		ze_result_t zelLoaderTranslateHandle(int handleType, uint64_t handleIn, uint64_t *handleOut);`,
	only: strings.Fields(`
		ze_result_t ze_structure_type_t ze_device_type_t ze_device_property_flag_t ze_memory_advice_t ze_module_format_t
		ze_command_queue_mode_t ze_command_queue_priority_t ze_command_queue_group_property_flag_t ze_memory_access_cap_flag_t
		ze_event_pool_flag_t ze_event_scope_flag_t ze_kernel_indirect_access_flag_t ze_image_flag_t ze_api_version_t
		ze_image_type_t ze_image_format_layout_t ze_image_format_type_t ze_image_format_swizzle_t
		ze_driver_handle_t ze_device_handle_t ze_context_handle_t ze_command_list_handle_t ze_event_pool_handle_t ze_event_handle_t
		ze_image_handle_t ze_module_handle_t ze_module_build_log_handle_t ze_kernel_handle_t
		ze_device_uuid_t ze_device_properties_t ze_device_compute_properties_t ze_device_memory_properties_t
		ze_device_memory_access_properties_t ze_device_image_properties_t ze_command_queue_group_properties_t
		ze_context_desc_t ze_command_queue_desc_t ze_event_pool_desc_t ze_event_desc_t ze_kernel_timestamp_*_t
		ze_device_mem_alloc_desc_t ze_host_mem_alloc_desc_t ze_copy_region_t ze_image_format_t ze_image_desc_t ze_image_region_t
		ze_module_desc_t ze_kernel_desc_t ze_kernel_uuid_t ze_kernel_properties_t ze_group_count_t
		ze_driver_uuid_t ze_driver_properties_t ze_native_kernel_uuid_t ze_device_module_properties_t ze_device_module_flag_t ze_device_fp_flag_t

		zeInit zeDriverGet zeDriverGetApiVersion zeDriverGetExtensionFunctionAddress zelLoaderTranslateHandle
		zeDeviceGet zeDeviceGetStatus zeDeviceGetProperties zeDeviceGetComputeProperties
		zeDeviceGetMemoryProperties zeDeviceGetMemoryAccessProperties zeDeviceGetImageProperties zeDeviceGetCommandQueueGroupProperties
		zeContextCreate zeContextDestroy zeCommandListCreateImmediate zeCommandListDestroy zeCommandListHostSynchronize
		zeCommandListAppendBarrier zeCommandListAppendLaunchKernel zeCommandListAppendMemoryCopy zeCommandListAppendMemoryCopyRegion
		zeCommandListAppendMemoryFill zeCommandListAppendMemoryPrefetch zeCommandListAppendMemAdvise
		zeCommandListAppendImageCopyRegion zeCommandListAppendImageCopyToMemory zeCommandListAppendImageCopyFromMemory
		zeEventPoolCreate zeEventPoolDestroy zeEventCreate zeEventDestroy zeEventHostReset zeEventHostSynchronize
		zeEventQueryStatus zeEventQueryKernelTimestamp
		zeMemAllocDevice zeMemAllocShared zeMemAllocHost zeMemGetAddressRange zeMemFree zeImageCreate zeImageDestroy
		zeModuleCreate zeModuleDestroy zeModuleGetKernelNames zeModuleBuildLogGetString zeModuleBuildLogDestroy
		zeDriverGetProperties zeDeviceGetModuleProperties zeModuleGetNativeBinary
		zeKernelCreate zeKernelDestroy zeKernelGetProperties zeKernelSetArgumentValue zeKernelSetGroupSize zeKernelSetIndirectAccess
		zeKernelSuggestMaxCooperativeGroupCount zeCommandListAppendLaunchCooperativeKernel`),
	members: strings.Fields(`
		ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES* ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES ZE_STRUCTURE_TYPE_DEVICE_MEMORY_*PROPERTIES
		ZE_STRUCTURE_TYPE_DEVICE_IMAGE_PROPERTIES ZE_STRUCTURE_TYPE_COMMAND_QUEUE_* ZE_STRUCTURE_TYPE_CONTEXT_DESC
		ZE_STRUCTURE_TYPE_EVENT_*DESC ZE_STRUCTURE_TYPE_*_MEM_ALLOC_DESC ZE_STRUCTURE_TYPE_IMAGE_DESC ZE_STRUCTURE_TYPE_MODULE_DESC
		ZE_STRUCTURE_TYPE_KERNEL_DESC ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES ZE_API_VERSION_1_2
		ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES ZE_DEVICE_MODULE_FLAG_FP64 ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS
		ZE_DEVICE_FP_FLAG_DENORM ZE_DEVICE_FP_FLAG_ROUNDED_DIVIDE_SQRT
		ZE_DEVICE_TYPE_[GC]PU ZE_MEMORY_ADVICE_*_READ_MOSTLY ZE_MEMORY_ADVICE_*_PREFERRED_LOCATION ZE_MODULE_FORMAT_IL_SPIRV ZE_MODULE_FORMAT_NATIVE
		ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS ZE_COMMAND_QUEUE_PRIORITY_NORMAL ZE_COMMAND_QUEUE_PRIORITY_PRIORITY_*
		ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY ZE_MEMORY_ACCESS_CAP_FLAG_RW
		ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COOPERATIVE_KERNELS ZE_MEMORY_ACCESS_CAP_FLAG_CONCURRENT ZE_DEVICE_PROPERTY_FLAG_INTEGRATED
		ZE_EVENT_POOL_FLAG_HOST_VISIBLE ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP ZE_EVENT_SCOPE_FLAG_DEVICE ZE_EVENT_SCOPE_FLAG_HOST
		ZE_KERNEL_INDIRECT_ACCESS_FLAG_HOST ZE_KERNEL_INDIRECT_ACCESS_FLAG_DEVICE ZE_KERNEL_INDIRECT_ACCESS_FLAG_SHARED
		ZE_IMAGE_FLAG_KERNEL_WRITE ZE_IMAGE_TYPE_[23]D ZE_IMAGE_FORMAT_TYPE_?INT ZE_IMAGE_FORMAT_TYPE_FLOAT ZE_IMAGE_FORMAT_SWIZZLE_[RGBA]
		ZE_IMAGE_FORMAT_LAYOUT_8 ZE_IMAGE_FORMAT_LAYOUT_8_8 ZE_IMAGE_FORMAT_LAYOUT_8_8_8_8
		ZE_IMAGE_FORMAT_LAYOUT_16* ZE_IMAGE_FORMAT_LAYOUT_32*`),
	skip: []string{"ZE_RESULT_FORCE_UINT32"},

	prefixes:   []string{"ZE_RESULT_", "ZE_", "ze_", "zel", "ze"},
	typeSuffix: "_t",
	words:      spellings("API CPU EU FMA FP FP64 GPU ID IL RW SIMD SPIRV UUID"),
	rename:     map[string]string{"ZE_IMAGE_FORMAT_LAYOUT_8_8_8_8": "ImageFormatLayout8_8_8_8"},

	status:      "ze_result_t",
	errorPrefix: "ZE_RESULT_ERROR_",
	statusVerb:  "%#x",
	wrapErrors:  true,

	results: []string{"zeMemAlloc*.pptr", "zeMemGetAddressRange.p[BS]*", "zeEventQueryKernelTimestamp.dstptr", "zeEventPoolCreate.phEventPool", "zeCommandListCreateImmediate.phCommandList", "zeKernelSuggest*.totalGroupCount",
		"zeDriverGetExtensionFunctionAddress.ppFunctionAddress", "zelLoaderTranslateHandle.handleOut"},
	pointers: strings.Fields(`
		ze*.pCount ze*.phDrivers ze*.phDevices ze*.p*Properties ze*.phWaitEvents
		zeModuleGetKernelNames.pNames zeModuleBuildLogGetString.* zeModuleGetNativeBinary.p*`),
	types: map[string]string{
		// Addresses of memory that is the driver's, or pinned.
		"zeMem*.*ptr": "uint64", "zeCommandList*.*ptr": "uint64", "zeMemGetAddressRange.pBase": "uint64",

		"zeDriverGetExtensionFunctionAddress.ppFunctionAddress": "uintptr",

		"*.pNext": "unsafe.Pointer", "ModuleDesc.pConstants": "unsafe.Pointer",
	},
}
