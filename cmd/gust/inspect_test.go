package main

import (
	"bytes"
	"os/exec"
	"strings"
	"testing"
)

func TestInspect(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil {
		t.Skip("needs the go command")
	}
	for _, c := range []struct {
		args          string
		status        int
		code, remarks string // their parts are between bars
	}{
		{"Count --target SM_80", 0, ".target sm_80|ld.local|ld.global.v4", "the address of keys is a multiple of 16|64 bytes of local memory|" +
			"k.go:10: The variable counts (64 bytes) stays in local memory, because an index here is known only at run time|k.go:13: A check is left inside a loop"},
		{"Count --target ir", 0, "gust kernels 2|= local $", "shared memory"},
		{"Count --target cpu", 0, "func Count(b *cpucode.Block) {|/*line k.go:13*/", "The threads stay together"},
		{"Count --target opencl", 0, "kernel void go_kernel(", "64 bytes of local memory|k.go:10: The variable counts|k.go:13: A check is left"},
		{"Count --target hip", 0, "__global__ void go_kernel(", "for the device in hand"},
		{"Count --target spirv", 0, "\x03\x02\x23\x07|OpenCL.std|k.go", "for the device in hand"},
		{"Sum", 1, "", "its kernels are: Count"},
		{"Count --target vax", 1, "", "the targets are ir, cpu, opencl, hip, spirv, sm_70"},
	} {
		var code, remarks bytes.Buffer
		status := execute(t.Context(), strings.Fields("inspect ./testdata/inspected "+c.args), &code, &remarks)
		for text, parts := range map[*bytes.Buffer]string{&code: c.code, &remarks: c.remarks} {
			for part := range strings.SplitSeq(parts, "|") {
				if status != c.status || !strings.Contains(text.String(), part) {
					t.Errorf("%s: status %d, and no %q in %.1500s", c.args, status, part, text)
				}
			}
		}
	}
}
