// Package devicename turns the names that people give devices, on a command
// line or in GUST_DEVICE, into devices.
package devicename

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/soft"
	"github.com/gustgpu/gust/internal/failure"
)

// Variable is the environment variable that chooses a device.
const Variable = "GUST_DEVICE"

// Entry is a device and its name.
type Entry struct {
	ID     string
	Device *cuda.Device
}

// List returns the devices that can be used, the software device last.
func List() []Entry {
	var entries []Entry
	gpus, _ := cuda.Devices() // without a driver there are none
	for i, gpu := range gpus {
		entries = append(entries, Entry{"cuda:" + strconv.Itoa(i), gpu})
	}
	if dev, err := soft.New(nil); err == nil {
		entries = append(entries, Entry{"soft", dev})
	}
	return entries
}

// Open returns the device named "cuda:N", "cuda" or "soft", in any letter case.
// The name "" stands for GUST_DEVICE, or else the first GPU; "any" is the same,
// with the software device as a last resort.
func Open(name string) (*cuda.Device, error) {
	id := normal(name)
	if chosen := os.Getenv(Variable); (id == "" || id == "any") && normal(chosen) != "" {
		dev, err := open(chosen)
		if err != nil {
			err = fmt.Errorf("%s: %w", Variable, err)
		}
		return dev, err
	}
	return open(name)
}

func normal(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

func open(name string) (dev *cuda.Device, err error) {
	id := normal(name)
	number, isGPU := strings.CutPrefix(id, "cuda:")
	index, bad := strconv.ParseUint(number, 10, 16)
	switch {
	case id == "soft":
		return soft.New(nil)
	case id == "any":
		return soft.Fallback()
	case id == "" || id == "cuda":
		dev, err = cuda.DeviceAt(0)
	case isGPU && bad == nil:
		dev, err = cuda.DeviceAt(int(index))
	default:
		err = failure.Newf(cuda.ErrNoDevice, "unknown device %q", name)
	}
	if e, ok := errors.AsType[*cuda.Error](err); ok && id != "" { // it knows only an index
		e.Op = fmt.Sprintf("open device %q", name)
	}
	if errors.Is(err, cuda.ErrNoDevice) || errors.Is(err, cuda.ErrNoDriver) {
		var ids []string
		for _, entry := range List() {
			ids = append(ids, entry.ID)
		}
		err = fmt.Errorf("%w; this machine has %s", err, strings.Join(ids, ", "))
	}
	return dev, err
}
