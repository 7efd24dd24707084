// Package softblas makes package cublas work on the software device, through
// gonum. Import it for that effect, in a program or only in its tests:
//
//	import _ "github.com/gustgpu/gust/cuda/cublas/softblas"
//
// It calculates in float64 and rounds once, so its last bits differ from a GPU's.
// It has no effect on a GPU.
package softblas

import (
	"unsafe"

	gonum "gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/cublas/internal/blas"
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/native/cublasapi"
	"github.com/gustgpu/gust/kernel"
)

func init() {
	blas.Software = func(s *cuda.Stream, call blas.Call) error {
		switch call.Type {
		case cublasapi.R16F:
			return submit(s, &call, kernel.Half.Float32, kernel.HalfOf)
		case cublasapi.R16BF:
			return submit(s, &call, kernel.BFloat16.Float32, kernel.BFloat16Of)
		case cublasapi.R32F:
			return submit(s, &call, same[float32], same)
		default:
			return submit(s, &call, same[float64], same)
		}
	}
}

func same[T any](x T) T { return x }

// submit copies the operands to the host, calculates in a host function, and copies
// the result back. Those are ordinary operations, so captures and the device's
// checks need know nothing of BLAS.
func submit[T any, F float32 | float64](s *cuda.Stream, call *blas.Call, decode func(T) F, encode func(F) T) error {
	operands := []*blas.Operand{&call.A, &call.B, &call.C}
	var staged [3]*cuda.Pinned[T]
	for i, o := range operands {
		host, err := cuda.AllocPinned[T](s.Context(), call.Count*o.Rows*o.Cols)
		if err != nil {
			return err
		}
		defer host.Close() // it outlives the work
		staged[i] = host
		if o != &call.C || call.Beta != 0 {
			if err := move(s, call, o, host, true); err != nil {
				return err
			}
		}
	}
	data := [...][]T{staged[0].Data(), staged[1].Data(), staged[2].Data()}
	shapes := *call
	shapes.A.Lifetime, shapes.B.Lifetime, shapes.C.Lifetime = nil, nil, nil // or a graph would keep the collector from them
	err := s.CallHost(func() error {
		for n := range shapes.Count {
			var m [3]blas64.General
			for i, o := range []*blas.Operand{&shapes.A, &shapes.B, &shapes.C} {
				m[i] = blas64.General{Rows: o.Rows, Cols: o.Cols, Stride: max(o.Cols, 1), Data: make([]float64, o.Rows*o.Cols)}
				for j := range m[i].Data {
					m[i].Data[j] = float64(decode(data[i][n*len(m[i].Data)+j]))
				}
			}
			calculate(&shapes, m[0], m[1], m[2])
			for j, value := range m[2].Data {
				data[2][n*len(m[2].Data)+j] = encode(F(value))
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return move(s, call, &call.C, staged[2], false)
}

// move copies between an operand and its elements without the gaps.
func move[T any](s *cuda.Stream, call *blas.Call, o *blas.Operand, host *cuda.Pinned[T], toHost bool) error {
	if host.Len() == 0 {
		return nil
	}
	row, stride := uint64(o.Cols*call.Size), uint64(o.Stride*call.Size)
	if o.Rows == 1 {
		stride = row
	}
	return s.Do(func(stream driver.Stream) error {
		for n := range call.Count {
			device, packed := driver.DevicePtr(o.Address)+driver.DevicePtr(n*o.Step*call.Size), unsafe.Pointer(&host.Data()[n*o.Rows*o.Cols])
			p := driver.Memcpy2D{
				SrcMemoryType: driver.MemoryTypeHost, SrcHost: packed, SrcPitch: row,
				DstMemoryType: driver.MemoryTypeUnified, DstDevice: device, DstPitch: stride,
			}
			if toHost {
				p = driver.Memcpy2D{
					SrcMemoryType: driver.MemoryTypeUnified, SrcDevice: device, SrcPitch: stride,
					DstMemoryType: driver.MemoryTypeHost, DstHost: packed, DstPitch: row,
				}
			}
			p.WidthInBytes, p.Height = row, uint64(o.Rows)
			if err := s.Context().Lib().Memcpy2DAsync(&p, stream); err != nil {
				return err
			}
		}
		return nil
	}, new(memory.ViewOf[T](o.Region)), host)
}

func calculate(call *blas.Call, a, b, c blas64.General) {
	transpose := map[bool]gonum.Transpose{false: gonum.NoTrans, true: gonum.Trans}
	column := func(m blas64.General) blas64.Vector { return blas64.Vector{N: m.Rows, Data: m.Data, Inc: 1} }
	switch call.Routine {
	case blas.Gemm, blas.Gemv:
		if len(a.Data) == 0 { // gonum wants memory even for an empty sum
			blas64.Scal(call.Beta, blas64.Vector{N: len(c.Data), Data: c.Data, Inc: 1})
			return
		}
		blas64.Gemm(transpose[call.A.Transposed], transpose[call.B.Transposed], call.Alpha, a, b, call.Beta, c)
	case blas.Axpy:
		blas64.Axpy(call.Alpha, column(a), column(c))
	case blas.Dot:
		c.Data[0] = blas64.Dot(column(a), column(b))
	case blas.Norm:
		c.Data[0] = blas64.Nrm2(column(a))
	}
}
