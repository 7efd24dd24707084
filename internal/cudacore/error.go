package cudacore

import (
	"errors"
	"fmt"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/lifetime"
)

// Failed names the call of the driver that returned err, and explains err. It passes nil through.
func Failed(call string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", call, Explained(err))
}

// Explained makes an error of the driver match its cause, and adds its remedy.
func Explained(err error) error {
	remedy, cause := Explain(err)
	if cause == nil || failure.RemedyOf(err) != "" {
		return err
	}
	return failure.WithRemedy(failure.Newf(cause, "%w", err), remedy)
}

// Explain returns a remedy for the driver's code in err, and the cause that it stands for.
func Explain(err error) (remedy string, cause error) {
	switch code, _ := errors.AsType[driver.Error](err); code {
	case driver.ErrIllegalAddress, driver.ErrMisalignedAddress, driver.ErrInvalidAddressSpace, driver.ErrInvalidPC,
		driver.ErrIllegalInstruction, driver.ErrHardwareStackError, driver.ErrAssert, driver.ErrLaunchFailed,
		driver.ErrLaunchTimeout, driver.ErrTensorMemoryLeak, driver.ErrECCUncorrectable, driver.ErrNVLinkUncorrectable,
		driver.ErrContained, driver.ErrExternalDevice, driver.ErrMPSClientTerminated:
		return "the device is lost: earlier work caused this, not this call, and " + failure.Recovery(err), failure.ErrDeviceLost
	case driver.ErrOutOfMemory:
		return "close what is no longer needed, or ask for less", failure.ErrOutOfMemory
	case driver.ErrStubLibrary:
		return "that is the CUDA toolkit's stub, which is only for linking: install the NVIDIA driver, and take the stubs folder off the library path", failure.ErrNoDriver
	case driver.ErrSystemDriverMismatch, driver.ErrCompatNotSupportedOnDevice:
		return "the driver's library and its kernel module do not match: restart the machine, or reinstall the driver", failure.ErrNoDriver
	case driver.ErrNoDevice:
		return "check nvidia-smi and CUDA_VISIBLE_DEVICES, and that a container was given the GPU", failure.ErrNoDevice
	case driver.ErrUnsupportedPTXVersion:
		return "update the driver, or compile to a cubin or with an older toolkit", errors.ErrUnsupported
	case driver.ErrNoBinaryForGPU:
		return "compile for this device's compute capability, or to PTX", errors.ErrUnsupported
	case driver.ErrInvalidValue, driver.ErrInvalidHandle, driver.ErrInvalidImage, driver.ErrInvalidPTX:
		return "", failure.ErrInvalid
	case driver.ErrLaunchOutOfResources:
		return "use a smaller block, or fewer registers", failure.ErrInvalid
	case driver.ErrCooperativeLaunchTooLarge:
		return "all blocks must fit on the device at once: launch at most Kernel.Occupancy blocks for each multiprocessor", failure.ErrInvalid
	case driver.ErrInvalidClusterSize:
		return "use a cluster of at most 8 blocks, or the size that the kernel was compiled for", failure.ErrInvalid
	case driver.ErrUnsupportedLimit:
		return "", errors.ErrUnsupported
	case driver.ErrContextIsDestroyed:
		return "code outside gust destroyed or reset the context", failure.ErrClosed
	}
	return "", nil
}

// Reclaiming calls allocate, and if that runs out of memory, calls it again as closed and
// unreachable objects are released.
func Reclaiming[T any](allocate func() (T, error)) (T, error) {
	return lifetime.Allocate(allocate, func(err error) bool { return errors.Is(err, driver.ErrOutOfMemory) })
}
