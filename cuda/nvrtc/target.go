package nvrtc

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/internal/core/failure"
)

var targetName = regexp.MustCompile(`^(?:sm|compute)_(\d{2,3})[a-z]?$`)

func (lib *library) targetFor(device cuda.DeviceInfo, software bool) (string, error) {
	if !software && lib.Version.Major > device.Driver.Major {
		return "", failure.Newf(errors.ErrUnsupported, "NVRTC %v (%s) makes code that a driver for CUDA %v cannot load: update the driver, or install NVRTC %d",
			lib.Version, lib.Path, device.Driver, device.Driver.Major)
	}
	architecture := int32(device.Capability.Major*10 + device.Capability.Minor)
	i, known := slices.BinarySearch(lib.architectures, architecture)
	switch {
	case known && !software:
		return fmt.Sprintf("sm_%d", architecture), nil
	case known:
		return fmt.Sprintf("compute_%d", architecture), nil
	case i > 0: // The driver can finish PTX for any earlier architecture.
		return fmt.Sprintf("compute_%d", lib.architectures[i-1]), nil
	}
	oldest := lib.architectures[0]
	return "", failure.Newf(errors.ErrUnsupported, "NVRTC %v (%s) needs compute capability %d.%d, and %s has %v: install an older NVRTC",
		lib.Version, lib.Path, oldest/10, oldest%10, device.Name, device.Capability)
}

func (lib *library) checkTarget(target string) error {
	match := targetName.FindStringSubmatch(target)
	if match == nil {
		return errNoTarget(target)
	}
	architecture, _ := strconv.Atoi(match[1])
	if !slices.Contains(lib.architectures, int32(architecture)) {
		return failure.Newf(errors.ErrUnsupported, "NVRTC %v (%s) has no target %s: its architectures are %v", lib.Version, lib.Path, target, lib.architectures)
	}
	return nil
}

func errNoTarget(target string) error {
	return failure.Invalidf("%q is not a target such as sm_90 or compute_90", target)
}
