package opencl

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/internal/format/devcode"
	cl "github.com/gustgpu/gust/internal/native/openclapi"
)

// scalars holds OpenCL C's scalar types. Go has no half, so that takes any value of its size.
var scalars = map[string]devcode.Param{
	"char": {Size: 1, Kind: kernelcall.Signed}, "uchar": {Size: 1, Kind: kernelcall.Unsigned},
	"short": {Size: 2, Kind: kernelcall.Signed}, "ushort": {Size: 2, Kind: kernelcall.Unsigned},
	"int": {Size: 4, Kind: kernelcall.Signed}, "uint": {Size: 4, Kind: kernelcall.Unsigned},
	"long": {Size: 8, Kind: kernelcall.Signed}, "ulong": {Size: 8, Kind: kernelcall.Unsigned},
	"half": {Size: 2, Kind: kernelcall.Unknown}, "float": {Size: 4, Kind: kernelcall.Float}, "double": {Size: 8, Kind: kernelcall.Float},
}

var (
	vectorType = regexp.MustCompile(`^([a-z]+)(2|3|4|8|16)$`)
	opaqueType = regexp.MustCompile(`^(image[123]d\w*|sampler|queue)_t$`)
)

// reflect asks the runtime about the parameters of a kernel built from source.
func (m *module) reflect(name string, handle cl.Kernel) (_ *devcode.Kernel, err error) {
	lib := m.d.lib
	count, err1 := ask[uint32](about(lib.GetKernelInfo, handle), cl.KernelNumArgs)
	block, err2 := ask[[3]uint64](m.d.aboutGroup(handle), cl.KernelCompileWorkGroupSize)
	if err := errors.Join(err1, err2); err != nil {
		return nil, err
	}
	if m.twin != 0 {
		handle, err = lib.CreateKernel(m.twin, name)
		if err != nil {
			return nil, err
		}
		defer func() { _ = lib.ReleaseKernel(handle) }()
	}
	k := &devcode.Kernel{Params: make([]devcode.Param, count), Block: [3]int{int(block[0]), int(block[1]), int(block[2])}}
	unsized := map[int]string{}
	for i := range k.Params {
		q := aboutPart(lib.GetKernelArgInfo, handle, uint32(i))
		space, err1 := ask[uint32](q, cl.KernelArgAddressQualifier)
		typ, err2 := q.text(cl.KernelArgTypeName)
		name, err3 := q.text(cl.KernelArgName)
		if err := errors.Join(err1, err2, err3); err != nil {
			return nil, err
		}
		p := scalars[strings.Replace(typ, "unsigned ", "u", 1)]
		vector := vectorType.FindStringSubmatch(typ)
		switch {
		case opaqueType.MatchString(typ):
			p.Role = devcode.Opaque
		case space == cl.KernelArgAddressLocal:
			p.Role = devcode.Local
		case space != cl.KernelArgAddressPrivate && strings.HasSuffix(typ, "*"):
			p.Role = devcode.Pointer
		case space != cl.KernelArgAddressPrivate: // a pipe, or a typedef of a pointer or an image
			p.Role = devcode.Opaque
			access, _ := ask[uint32](q, cl.KernelArgAccessQualifier)
			if access == cl.KernelArgAccessNone {
				p.Role = devcode.Pointer
			}
		case vector != nil && scalars[vector[1]].Size > 0:
			n, _ := strconv.Atoi(vector[2])
			p = devcode.Param{Size: scalars[vector[1]].Size * (n + n%2), Kind: kernelcall.Struct} // a vector of three is as large as one of four
		case p.Size == 0:
			unsized[i] = typ
		}
		p.Name = name
		k.Params[i] = p
	}
	m.measure(k, unsized)
	return k, nil
}

// measure finds the sizes of structs and typedefs, which the runtime only names. It
// builds the source again with a kernel for each, whose required group size encodes
// the size of the type.
// Where that fails the size stays unknown, and the user is asked for it.
func (m *module) measure(k *devcode.Kernel, types map[int]string) {
	if len(types) == 0 || m.source == "" {
		return
	}
	var probes strings.Builder
	for i := range k.Params {
		typ, ok := types[i]
		if ok {
			// A device may refuse a large dimension, so the size is written as three digits in base 32.
			fmt.Fprintf(&probes, "\n\n__kernel __attribute__((reqd_work_group_size(sizeof(%[1]s) %% 32 + 1, sizeof(%[1]s) / 32 %% 32 + 1, sizeof(%[1]s) / 1024 + 1))) void gust_size_%d(int gust_unused) {}", typ, i)
		}
	}
	lib := m.d.lib
	program, err := m.d.compile(m.source+probes.String(), m.flags)
	if err != nil {
		return
	}
	defer func() { _ = lib.ReleaseProgram(program) }()
	for i, typ := range types {
		probe, err := lib.CreateKernel(program, "gust_size_"+strconv.Itoa(i))
		if err != nil {
			continue
		}
		g, err := ask[[3]uint64](m.d.aboutGroup(probe), cl.KernelCompileWorkGroupSize)
		if err == nil && g[0] > 0 {
			k.Params[i].Size = int(g[0] - 1 + 32*(g[1]-1) + 1024*(g[2]-1))
			if strings.HasPrefix(typ, "struct ") {
				k.Params[i].Kind = kernelcall.Struct
			}
		}
		_ = lib.ReleaseKernel(probe)
	}
}
