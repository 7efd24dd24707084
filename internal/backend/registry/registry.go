// Package registry turns the names that people give devices, on a command
// line or in GUST_DEVICE, into devices.
package registry

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/soft"
	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/backend/cpu"
	cudabackend "github.com/gustgpu/gust/internal/backend/cuda"
	"github.com/gustgpu/gust/internal/backend/gokernel"
	"github.com/gustgpu/gust/internal/backend/hip"
	"github.com/gustgpu/gust/internal/backend/levelzero"
	"github.com/gustgpu/gust/internal/backend/opencl"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/cudacore"
)

// Variable is the environment variable that chooses a device.
const Variable = "GUST_DEVICE"

// Runtimes are the vendors' libraries, the most preferred first.
var Runtimes = []backend.Runtime{cudabackend.Runtime, hip.Runtime, levelzero.Runtime, opencl.Runtime}

// choice is the devices that a name chooses among. The software device is always one of them.
type choice struct {
	runtimes []backend.Runtime
	// portable adds the CPU, and prefers the devices that run Go kernels.
	portable bool
}

// Of returns the devices of a runtime, with their names.
func Of(runtime backend.Runtime) (named []*backend.Candidate, err error) {
	candidates, err := runtime.Devices()
	for i, c := range candidates {
		c = new(*c) // a runtime may give the same ones each time
		c.Info.ID, c.Info.Runtime = runtime.Name+":"+strconv.Itoa(i), runtime.Name
		gokernel.Extend(c)
		named = append(named, c)
	}
	return named, err
}

// In returns the device of a CUDA context as a candidate that works in it.
func In(cu *cuda.Context) *backend.Candidate {
	c := cudabackend.CandidateIn((*cudacore.Device)(cu.Device()), cudacore.Inside(cu).Lifetime())
	c.Info.ID, c.Info.Runtime = "soft", cudabackend.Runtime.Name
	if c.Info.GPU {
		c.Info.ID = c.Info.Runtime + ":" + strconv.Itoa(int(cu.Device().Handle()))
	}
	return c
}

func newSoft() (*backend.Candidate, error) {
	dev, err := soft.New(nil)
	if err != nil {
		return nil, err
	}
	c := cudabackend.Candidate((*cudacore.Device)(dev))
	c.Info.ID, c.Info.Runtime = "soft", cudabackend.Runtime.Name
	return c, nil
}

// List returns the devices that can be used, the CPU and the software device last.
func List() (all []*backend.Candidate) {
	for _, runtime := range Runtimes {
		candidates, _ := Of(runtime) // a runtime that is missing or broken has no devices
		all = append(all, candidates...)
	}
	all = append(all, cpu.Candidate())
	c, err := newSoft()
	if err == nil {
		all = append(all, c)
	}
	return all
}

// Find returns the device named "RUNTIME:N", "RUNTIME", "cpu" or "soft", in any letter
// case. The name "" stands for GUST_DEVICE, or else the first GPU that runs Go kernels, or
// else the first GPU. The name "any" takes the CPU in place of that last choice.
func Find(name string) (*backend.Candidate, error) {
	return choice{runtimes: Runtimes, portable: true}.resolve(name)
}

// Open is [Find] for a CUDA device.
func Open(name string) (*cuda.Device, error) {
	c, err := FindCUDA(name)
	if err != nil {
		return nil, err
	}
	return CUDADevice(c), nil
}

// CUDADevice returns a candidate as package cuda has it, or nil if it is another vendor's.
func CUDADevice(c *backend.Candidate) *cuda.Device {
	dev, _ := c.Native.(*cudacore.Device)
	return (*cuda.Device)(dev)
}

// Vague reports whether neither name nor GUST_DEVICE says which device to take.
func Vague(name string) bool { return vague(name) && vague(os.Getenv(Variable)) }

func vague(name string) bool { return normal(name) == "" || normal(name) == "any" }

// FindCUDA is [Find] among the devices of package cuda. It takes the first GPU of any age, and
// for "any", the software device if there is none.
func FindCUDA(name string) (*backend.Candidate, error) {
	return choice{runtimes: []backend.Runtime{cudabackend.Runtime}}.resolve(name)
}

func normal(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

func absent(err error) bool {
	return errors.Is(err, failure.ErrNoDevice) || errors.Is(err, failure.ErrNoDriver)
}

func (among choice) resolve(name string) (*backend.Candidate, error) {
	var source string
	chosen := os.Getenv(Variable)
	if vague(name) && normal(chosen) != "" {
		name, source = chosen, Variable+": "
	}
	c, err := among.find(name)
	if err == nil {
		return c, nil
	}
	if absent(err) {
		var ids []string
		for _, c := range List() {
			ids = append(ids, c.Info.ID)
		}
		err = fmt.Errorf("%w; this machine has %s", err, strings.Join(ids, ", "))
	}
	return nil, fmt.Errorf("%s%w", source, err)
}

func (among choice) find(name string) (*backend.Candidate, error) {
	id := normal(name)
	switch id {
	case "soft":
		return newSoft()
	case "":
		return among.bestGPU()
	case "any":
		return among.best()
	case cpu.Name:
		if !among.portable {
			return nil, failure.Newf(failure.ErrNoDevice, "device %q has no CUDA context: want cuda:N, soft or any", name)
		}
		return cpu.Candidate(), nil
	}
	prefix, number, numbered := strings.Cut(id, ":")
	index, bad := strconv.ParseUint(number, 10, 16)
	var names []string
	for _, runtime := range among.runtimes {
		names = append(names, runtime.Name+":N")
		if runtime.Name != prefix || numbered && bad != nil {
			continue
		}
		candidates, err := Of(runtime)
		if err == nil && int(index) >= len(candidates) {
			err = failure.ErrNoDevice
		}
		if err != nil {
			return nil, fmt.Errorf("device %q: %w", name, err)
		}
		return candidates[index], nil
	}
	if among.portable {
		names = append(names, cpu.Name)
	}
	return nil, failure.Newf(failure.ErrNoDevice, "unknown device %q: want %s, soft or any", name, strings.Join(names, ", "))
}

func (among choice) suits(c *backend.Candidate) bool {
	return !among.portable || c.Info.Features&backend.GoKernels != 0
}

func (among choice) best() (*backend.Candidate, error) {
	c, err := among.bestGPU()
	switch {
	case err == nil && among.suits(c), err != nil && !absent(err):
		return c, err
	case among.portable:
		return cpu.Candidate(), nil
	}
	return newSoft()
}

// bestGPU reports a broken runtime before the missing ones, so that a broken
// installation does not pass for a machine without a GPU.
func (among choice) bestGPU() (*backend.Candidate, error) {
	var lesser *backend.Candidate
	var broken, missing []error
	for _, runtime := range among.runtimes {
		candidates, err := Of(runtime)
		for _, c := range candidates {
			if c.Info.GPU && among.suits(c) {
				return c, nil
			}
			if c.Info.GPU && lesser == nil {
				lesser = c
			}
		}
		if err == nil {
			err = errors.New("none of its devices is a GPU")
		} else if !absent(err) {
			broken = append(broken, fmt.Errorf("%s: %w", runtime.Name, err))
		}
		missing = append(missing, fmt.Errorf("%s: %w", runtime.Name, err))
	}
	if lesser != nil {
		return lesser, nil
	}
	if broken != nil {
		return nil, errors.Join(broken...)
	}
	return nil, failure.Newf(failure.ErrNoDevice, "no GPU was found:\n%w", errors.Join(missing...))
}
