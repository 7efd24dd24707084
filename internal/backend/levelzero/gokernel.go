package levelzero

import (
	"errors"
	"fmt"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/backend/gokernel"
	"github.com/gustgpu/gust/internal/compiler/target/portable"
	"github.com/gustgpu/gust/internal/compiler/target/spirv"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/format/devcode"
	ze "github.com/gustgpu/gust/internal/native/levelzeroapi"
)

// goCompiler is how a device builds Go kernels.
type goCompiler struct {
	toolchain gokernel.Toolchain
	flags     string
}

func (h *hardware) examineCompiler(device *ze.DeviceProperties) {
	t := &h.compiler.toolchain
	p, driver := ze.DeviceModuleProperties{Stype: ze.StructureTypeDeviceModuleProperties}, ze.DriverProperties{Stype: ze.StructureTypeDriverProperties}
	err := errors.Join(h.lib.DeviceGetModuleProperties(h.handle, &p), h.lib.DriverGetProperties(h.driver, &driver))
	switch {
	case err != nil:
		t.Missing = failure.Newf(errors.ErrUnsupported, "the driver of %s does not describe its compiler: %w", h.info.Name, err)
	case p.SPIRVVersionSupported == 0:
		t.Missing = failure.Newf(errors.ErrUnsupported, "the driver of %s does not take SPIR-V", h.info.Name)
	}
	t.Language = spirv.Language
	t.Device = portable.Device{
		Float64:       p.Flags&ze.DeviceModuleFlagFP64 != 0,
		Atomics64:     p.Flags&ze.DeviceModuleFlagInt64Atomics != 0,
		Subnormals:    p.Fp32flags&ze.DeviceFPFlagDenorm != 0,
		ExactDivision: p.Fp32flags&ze.DeviceFPFlagRoundedDivideSqrt != 0,
		Parameters:    int(p.MaxArgumentsSize/8) - 1, // one is for the dynamic shared memory
	}
	if t.Device.ExactDivision {
		h.compiler.flags = "-ze-fp32-correctly-rounded-divide-sqrt"
	}
	t.Identity = fmt.Sprintf("levelzero %d %q %x:%x %x %q",
		driver.DriverVersion, h.info.Name, device.VendorID, device.DeviceID, p.NativeKernelSupported, h.compiler.flags)
	h.info.Features |= t.Features()
}

var _ gokernel.Adapter = (*device)(nil)

func (d *device) Toolchain() gokernel.Toolchain { return d.compiler.toolchain }

func (d *device) BuildGo(code []byte, entry *devcode.Kernel) (backend.Module, []byte, error) {
	m, err := d.goModule(ze.ModuleFormatILSPIRV, code, entry)
	if err != nil {
		return nil, nil, err
	}
	return m, m.binary(), nil
}

func (d *device) ReloadGo(binary []byte, entry *devcode.Kernel) (backend.Module, error) {
	m, err := d.goModule(ze.ModuleFormatNative, binary, entry)
	if err != nil {
		return nil, err
	}
	return m, nil
}

func (d *device) goModule(format ze.ModuleFormat, code []byte, entry *devcode.Kernel) (*module, error) {
	handle, err := d.build(&ze.ModuleDesc{
		Stype: ze.StructureTypeModuleDesc, Format: format,
		InputModule: &code[0], InputSize: uint64(len(code)), BuildFlags: terminated(d.compiler.flags),
	})
	return &module{d: d, handle: handle, names: []string{portable.Entry}, described: devcode.Kernels{portable.Entry: entry}}, err
}

// binary returns the module's native code, or nil if the driver gives none.
func (m *module) binary() []byte {
	var size uint64
	if m.d.lib.ModuleGetNativeBinary(m.handle, &size, nil) != nil || size == 0 {
		return nil
	}
	binary := make([]byte, size)
	if m.d.lib.ModuleGetNativeBinary(m.handle, &size, &binary[0]) != nil {
		return nil
	}
	return binary
}
