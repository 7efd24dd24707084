package main

import "strings"

var openCL = &library{
	folder:  "internal/native/openclapi",
	product: "OpenCL",
	headers: []string{"CL/cl_ext.h"},
	defines: []string{"CL_TARGET_OPENCL_VERSION 300", "CL_USE_DEPRECATED_OPENCL_1_2_APIS", "__extension__"},
	only: strings.Fields(`
		cl_int cl_platform_id cl_device_id cl_context cl_command_queue cl_mem cl_program cl_kernel cl_event
		cl_image_format cl_image_desc cl_buffer_region

		clGetPlatformIDs clGetPlatformInfo clGetDeviceIDs clGetDeviceInfo clCreateContext clReleaseContext
		clCreateCommandQueue clCreateCommandQueueWithProperties clGetCommandQueueInfo clReleaseCommandQueue clFlush clFinish
		clCreateBuffer clCreateSubBuffer clCreateImage clGetMemObjectInfo clReleaseMemObject clSVMAlloc clSVMFree
		clCreateProgramWithSource clCreateProgramWithIL clCreateProgramWithBinary clBuildProgram clGetProgramInfo clGetProgramBuildInfo clReleaseProgram
		clCreateKernel clGetKernelInfo clGetKernelArgInfo clGetKernelWorkGroupInfo clSetKernelArg clSetKernelArgSVMPointer clReleaseKernel
		clGetEventInfo clGetEventProfilingInfo clWaitForEvents clReleaseEvent
		clEnqueueNDRangeKernel clEnqueueMarkerWithWaitList clEnqueueFillBuffer clEnqueueMapBuffer clEnqueueUnmapMemObject
		clEnqueueReadBuffer clEnqueueWriteBuffer clEnqueueCopyBuffer clEnqueueReadBufferRect clEnqueueWriteBufferRect clEnqueueCopyBufferRect
		clEnqueueReadImage clEnqueueWriteImage clEnqueueCopyImage clEnqueueCopyImageToBuffer clEnqueueCopyBufferToImage
		clEnqueueSVMMemcpy clEnqueueSVMMemFill clEnqueueSVMMigrateMem

		CL_TRUE CL_FALSE CL_COMPLETE CL_PLATFORM_NAME CL_PLATFORM_VERSION CL_CONTEXT_PLATFORM
		CL_DEVICE_TYPE CL_DEVICE_TYPE_ALL CL_DEVICE_TYPE_CPU CL_DEVICE_TYPE_CUSTOM CL_DEVICE_NAME CL_DEVICE_VERSION CL_DEVICE_EXTENSIONS
		CL_DEVICE_AVAILABLE CL_DEVICE_ADDRESS_BITS CL_DEVICE_ENDIAN_LITTLE CL_DEVICE_IL_VERSION
		CL_DEVICE_GLOBAL_MEM_SIZE CL_DEVICE_LOCAL_MEM_SIZE CL_DEVICE_MAX_MEM_ALLOC_SIZE CL_DEVICE_MEM_BASE_ADDR_ALIGN
		CL_DEVICE_MAX_COMPUTE_UNITS CL_DEVICE_MAX_WORK_ITEM_SIZES CL_DEVICE_IMAGE_SUPPORT CL_DEVICE_IMAGE[23]D_MAX_*
		CL_DEVICE_MAX_WORK_GROUP_SIZE CL_DEVICE_WARP_SIZE_NV CL_DEVICE_WAVEFRONT_WIDTH_AMD CL_DEVICE_SUB_GROUP_SIZES_INTEL
		CL_DEVICE_PROFILE CL_DRIVER_VERSION CL_DEVICE_COMPILER_AVAILABLE CL_DEVICE_MAX_PARAMETER_SIZE CL_PROGRAM_BINARY_SIZES CL_PROGRAM_BINARIES
		CL_DEVICE_SINGLE_FP_CONFIG CL_FP_DENORM CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT
		CL_DEVICE_SVM_CAPABILITIES CL_DEVICE_SVM_*_GRAIN_BUFFER CL_DEVICE_SVM_FINE_GRAIN_SYSTEM CL_DEVICE_SVM_ATOMICS
		CL_QUEUE_CONTEXT CL_QUEUE_PROPERTIES CL_QUEUE_PROFILING_ENABLE CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE CL_QUEUE_PRIORITY_KHR CL_QUEUE_PRIORITY_[HL]*_KHR
		CL_MEM_READ_WRITE CL_MEM_USE_HOST_PTR CL_MEM_ALLOC_HOST_PTR CL_MEM_SVM_FINE_GRAIN_BUFFER CL_MEM_SVM_ATOMICS
		CL_MEM_CONTEXT CL_MEM_SIZE CL_MEM_OFFSET CL_MEM_ASSOCIATED_MEMOBJECT CL_MEM_TYPE CL_MEM_OBJECT_BUFFER CL_MEM_OBJECT_IMAGE[23]D
		CL_MAP_READ CL_MAP_WRITE CL_MIGRATE_MEM_OBJECT_HOST CL_BUFFER_CREATE_TYPE_REGION
		CL_R CL_RG CL_RGBA CL_SIGNED_INT* CL_UNSIGNED_INT8 CL_UNSIGNED_INT16 CL_UNSIGNED_INT32 CL_HALF_FLOAT CL_FLOAT
		CL_PROGRAM_KERNEL_NAMES CL_PROGRAM_BUILD_LOG CL_KERNEL_NUM_ARGS CL_KERNEL_WORK_GROUP_SIZE CL_KERNEL_COMPILE_WORK_GROUP_SIZE
		CL_KERNEL_LOCAL_MEM_SIZE CL_KERNEL_PRIVATE_MEM_SIZE CL_KERNEL_ARG_NAME CL_KERNEL_ARG_TYPE_NAME CL_KERNEL_ARG_ADDRESS_QUALIFIER CL_KERNEL_ARG_ADDRESS_LOCAL
		CL_KERNEL_ARG_ADDRESS_PRIVATE CL_KERNEL_ARG_ACCESS_QUALIFIER CL_KERNEL_ARG_ACCESS_NONE
		CL_EVENT_CONTEXT CL_EVENT_COMMAND_QUEUE CL_EVENT_COMMAND_EXECUTION_STATUS CL_PROFILING_COMMAND_START CL_PROFILING_COMMAND_END`),
	// Negative macros that are not failures, and then the failures of unused extensions.
	skip: strings.Fields(`CL_*_MIN CL_*_EXP CL_BUILD_NONE CL_BUILD_ERROR CL_BUILD_IN_PROGRESS
		CL_*_EXT CL_*_IMG CL_INVALID_*_INTEL CL_ACCELERATOR_*_INTEL CL_AVC_* CL_PARTITION_* CL_*_ARM CL_INVALID_*_KHR`),

	prefixes: []string{"CL_", "cl_", "cl"},
	words:    spellings("AMD CPU FMA FP GL ID IL KHR NV RG RGBA SVM"),
	rename:   map[string]string{"CL_MEM_CONTEXT": "MemContext"},

	status:          "cl_int",
	errorPrefix:     "CL_",
	statusParameter: "errcode_ret",
	wrapErrors:      true,

	results: []string{"clGet*IDs.num_*", "clGet*Info.param_value_size_ret"},
	pointers: []string{
		"clGet*IDs.platforms", "clGet*IDs.devices", "clCreateProgramWithSource.strings", "clEnqueueSVMMigrateMem.svm_pointers",
		"clCreateProgramWithBinary.binar*",
		"clEnqueue*.event", // optional, and asking for an event takes time
	},
	types: map[string]string{
		// Addresses of memory that is the driver's, or pinned.
		"cl*.ptr": "uint64", "cl*_ptr": "uint64", "cl*.svm_pointer": "uint64", "cl*.mapped_ptr": "uint64",
		"clSetKernelArgSVMPointer.arg_value": "uint64", "clEnqueueSVMMigrateMem.svm_pointers": "*uint64",
	},
}
