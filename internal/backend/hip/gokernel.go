package hip

import (
	"fmt"
	"os"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/backend/gokernel"
	"github.com/gustgpu/gust/internal/compiler/target/cfamily"
	"github.com/gustgpu/gust/internal/compiler/target/portable"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/internal/format/devcode"
)

// goFlags give Go's arithmetic. Only the first differs from clang's default for HIP, which fuses a
// product with a sum even across statements.
var goFlags = []string{"-ffp-contract=off", "-fhip-fp32-correctly-rounded-divide-sqrt", "-fno-gpu-flush-denormals-to-zero"}

// goParameters is as many as fit in the 4 KiB of a launch's arguments, beside the 256 bytes that the
// runtime adds.
const goParameters = (4096 - 256) / 8

// examineCompiler takes the version of the runtime. Every GPU that ROCm 6 supports has all the
// arithmetic that a kernel can use.
func (h *hardware) examineCompiler(version int32) {
	t := &h.toolchain
	t.Language = cfamily.HIP
	t.Device = portable.Device{Float64: true, Atomics64: true, Subnormals: true, ExactDivision: true, SubGroup: h.info.WarpSize, Parameters: goParameters}
	lib, err := loadCompiler()
	if err != nil {
		t.Missing = err
		return
	}
	// hiprtc's own version does not change with each release.
	var installed string
	if file, err := os.Stat(lib.Path()); err == nil {
		installed = fmt.Sprint(file.Size(), file.ModTime().UnixNano())
	}
	t.Identity = fmt.Sprintf("hip %d %q %q %q %q", version, h.info.Name, lib.Path(), installed, goFlags)
	h.info.Features |= t.Features()
}

var _ gokernel.Adapter = (*device)(nil)

func (d *device) Toolchain() gokernel.Toolchain { return d.toolchain }

func (d *device) BuildGo(code []byte, entry *devcode.Kernel) (backend.Module, []byte, error) {
	binary, err := compile(d.do, string(code), goFlags)
	if err != nil {
		return nil, nil, err
	}
	module, err := d.ReloadGo(binary, entry)
	return module, binary, err
}

// ReloadGo fails for the binary of a GPU that has the same name and another architecture.
func (d *device) ReloadGo(binary []byte, entry *devcode.Kernel) (backend.Module, error) {
	params, err := entry.Signature(nil, portable.Entry)
	if err != nil {
		return nil, err
	}
	return d.LoadModule(binary, backend.ModuleOptions{Signatures: map[string][]kernelcall.Param{portable.Entry: params}})
}
