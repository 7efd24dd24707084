package main

import "testing"

func TestNames(t *testing.T) {
	for _, c := range []struct {
		convert func(string) string
		c, want string
	}{
		{cuda.exported, "CU_DEVICE_ATTRIBUTE_PCI_BUS_ID", "DeviceAttributePCIBusID"},
		{cuda.exported, "CU_TENSOR_MAP_L2_PROMOTION_L2_64B", "TensorMapL2PromotionL2_64B"},
		{cuda.exported, "CUDA_MEMCPY3D_PEER", "Memcpy3DPeer"},
		{cuda.exported, "CUflushGPUDirectRDMAWritesScope", "FlushGPUDirectRDMAWritesScope"},
		{cuda.exported, "CUdeviceptr", "DevicePtr"},
		{cuda.methodName, "cuMemcpyHtoDAsync", "MemcpyHtoDAsync"},
		{cuda.methodName, "cuCtxCreate_v2", "CtxCreateV2"},
		{cuda.fieldName, "hErrNode_out", "ErrNodeOut"},
		{cuda.fieldName, "height", "Height"},
		{cuda.parameterName, "phGraph_out", "graph"},
		{cuda.parameterName, "ByteCount", "byteCount"},
		{cuda.parameterName, "type", "typ"},
		{cuda.parameterName, "range", "rangeArg"},
	} {
		if got := c.convert(c.c); got != c.want {
			t.Errorf("%s: got %s, want %s", c.c, got, c.want)
		}
	}
}
