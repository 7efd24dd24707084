package main

import "testing"

func TestCheck(t *testing.T) {
	inFolder(t, map[string]string{"faulty.ptx": `.version 7.0 .target sm_70 .address_size 64
	.entry count(.param .u64 total) { .reg .u64 p; .reg .u32 n; ld.param.u64 p, [total]; ld.u32 n, [p]; add.u32 n, n, 1; st.u32 [p], n; }
	.entry hold(.param .u64 flag) { .reg .u64 p; .reg .u32 n; .reg .pred zero; ld.param.u64 p, [flag];
	poll: ld.volatile.u32 n, [p]; setp.eq.u32 zero, n, 0; @zero bra poll; }`, "k.cl": "kernel void k() {}"})
	const count = "run faulty.ptx count out:u32:1:n.npy --block 1 "
	fails(t, count+"--grid 2 --check", "race in kernel count", "block (0,0,0)", "block (1,0,0)", "offset 0 of")
	fails(t, "run faulty.ptx hold out:u32:1:n.npy --check"+one, "deadlock", "kernel hold", "PTX line 4")
	fails(t, "run faulty.ptx count out:u8:3:n.npy --check"+one, "illegal address", "of the 3 bytes")
	fails(t, count+"--grid 1 --check --device cuda:0", "need the software device")
	fails(t, "run k.cl k --check"+one, "cannot run k.cl")
	succeeds(t, count+"--grid 2 --seed 7", "software device")
	succeeds(t, count+"--grid 1 --check --repeat 3", "software device")
}

func TestCheckNamesSourceLines(t *testing.T) {
	needNVRTC(t)
	inFolder(t, map[string]string{"flip.cu": `__global__ void flip(float *x) {
		__shared__ float tile[6];
		tile[threadIdx.x] = x[threadIdx.x];
		BARRIER;
		x[threadIdx.x] = tile[5 - threadIdx.x];
	}`})
	const flip = "run flip.cu flip inout:x.npy:r.npy --grid 1 --block 6 --check -D BARRIER="
	fails(t, flip, "race", "flip.cu:3", "flip.cu:5")
	succeeds(t, flip+"__syncthreads()")
	wantArray(t, "r.npy", array("f4", []float32{6, 5, 4, 3, 2, 1}, 6))
}
