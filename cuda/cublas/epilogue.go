package cublas

import (
	"cmp"
	"errors"
	"math"
	"unsafe"

	"github.com/gustgpu/gust/cuda/cublas/internal/blas"
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/native/cublasapi"
)

// epilogues runs the products that have a bias or an activation, through cuBLASLt. It keeps
// what describes each kind of product, as choosing its algorithm takes longer than a launch.
type epilogues struct {
	scalars  scalars        // of the call in progress,
	bias     uint64         // and the address of its bias
	lib      *cublasapi.Lib // nil if missing is set
	missing  error
	products map[productKey]*product
}

// maxProducts bounds the kinds of product that are kept.
const maxProducts = 1024

// productKey has all that the choice of an algorithm depends on.
type productKey struct {
	a, b, c       matrixKey
	count         int
	biasAlignment uint32 // 0 without a bias
	epilogue      uint32
	compute       cublasapi.ComputeType
}

type matrixKey struct {
	rows, cols, stride, step int
	typ                      cublasapi.DataType
	operation                cublasapi.Operation
	alignment                uint32
}

// product has cuBLASLt's descriptions, in its order: it takes b before a.
type product struct {
	operation cublasapi.LtMatmulDesc
	layouts   [3]cublasapi.LtMatrixLayout
	algorithm cublasapi.LtMatmulAlgo
}

// alignment returns the largest power of two that divides an address, as far as cuBLASLt cares.
func alignment(address uint64) uint32 {
	address |= 256
	return uint32(address & -address)
}

func keyOf(call *blas.Call, compute cublasapi.ComputeType) productKey {
	matrix := func(o *blas.Operand) matrixKey {
		starts := o.Address // of its rows and of its matrices, which the algorithm must cope with too
		starts |= uint64(o.Stride*o.Element) | uint64(o.Step*o.Element*min(call.Count-1, 1))
		return matrixKey{o.Rows, o.Cols, o.Stride, o.Step, o.Type, operation(o.Transposed), alignment(starts)}
	}
	key := productKey{a: matrix(&call.A), b: matrix(&call.B), c: matrix(&call.C), count: call.Count, compute: compute}
	if call.Bias.Rows > 0 {
		key.biasAlignment = alignment(call.Bias.Address)
		key.epilogue = [...]uint32{cublasapi.LtEpilogueBias, cublasapi.LtEpilogueReLUBias, cublasapi.LtEpilogueGELUBias}[call.Activation]
	} else {
		key.epilogue = [...]uint32{cublasapi.LtEpilogueDefault, cublasapi.LtEpilogueReLU, cublasapi.LtEpilogueGELU}[call.Activation]
	}
	return key
}

// set gives an attribute of one of cuBLASLt's descriptions a value.
func set[D, A, V any](setter func(D, A, unsafe.Pointer, uint64) error, description D, attribute A, value V) error {
	return setter(description, attribute, unsafe.Pointer(&value), uint64(unsafe.Sizeof(value)))
}

// run submits a call. A handle of cuBLAS is also one of cuBLASLt.
func (e *epilogues) run(handle cublasapi.Handle, stream driver.Stream, call *blas.Call, workspace memory.Region) error {
	switch {
	case e.missing != nil:
		return e.missing
	case call.Count > math.MaxInt32:
		return failure.Newf(errors.ErrUnsupported, "a batch with a bias or an activation has at most %d products", math.MaxInt32)
	}
	s := &e.scalars
	alpha, beta, compute := s.set(call)
	key, lt := keyOf(call, compute), cublasapi.LtHandle(handle)
	e.bias = call.Bias.Address
	p := e.products[key]
	if p == nil {
		p = new(product)
		if err := e.describe(p, lt, &key, e.bias, workspace.Size); err != nil {
			e.destroy(p)
			return err
		}
		if len(e.products) == maxProducts {
			e.clear()
		}
		e.products[key] = p
	}
	if err := e.lib.LtMatmulDescSetAttribute(p.operation, cublasapi.LtMatmulDescBiasPointer, unsafe.Pointer(&e.bias), 8); err != nil {
		return err
	}
	return e.lib.LtMatmul(lt, p.operation, alpha, call.B.Address, p.layouts[0], call.A.Address, p.layouts[1], beta,
		call.C.Address, p.layouts[2], call.C.Address, p.layouts[2], &p.algorithm, workspace.Address, uint64(workspace.Size), uintptr(stream))
}

// describe fills in p, as far as it gets.
func (e *epilogues) describe(p *product, lt cublasapi.LtHandle, key *productKey, bias uint64, workspace int) (err error) {
	lib, scale := e.lib, cublasapi.R32F
	if key.compute == cublasapi.Compute64F {
		scale = cublasapi.R64F
	}
	for i, m := range [...]*matrixKey{&key.b, &key.a, &key.c} {
		p.layouts[i], err = lib.LtMatrixLayoutCreate(m.typ, uint64(m.cols), uint64(m.rows), int64(m.stride))
		if err == nil && key.count > 1 {
			err = cmp.Or(
				set(lib.LtMatrixLayoutSetAttribute, p.layouts[i], cublasapi.LtMatrixLayoutBatchCount, int32(key.count)),
				set(lib.LtMatrixLayoutSetAttribute, p.layouts[i], cublasapi.LtMatrixLayoutStridedBatchOffset, int64(m.step)))
		}
		if err != nil {
			return err
		}
	}
	p.operation, err = lib.LtMatmulDescCreate(key.compute, scale)
	if err != nil {
		return err
	}
	preference, err := lib.LtMatmulPreferenceCreate()
	if err != nil {
		return err
	}
	defer func() { _ = lib.LtMatmulPreferenceDestroy(preference) }() // it only frees the host's memory
	prefer := lib.LtMatmulPreferenceSetAttribute
	err = cmp.Or(
		set(lib.LtMatmulDescSetAttribute, p.operation, cublasapi.LtMatmulDescTransa, key.b.operation),
		set(lib.LtMatmulDescSetAttribute, p.operation, cublasapi.LtMatmulDescTransb, key.a.operation),
		set(lib.LtMatmulDescSetAttribute, p.operation, cublasapi.LtMatmulDescEpilogue, key.epilogue),
		set(lib.LtMatmulDescSetAttribute, p.operation, cublasapi.LtMatmulDescBiasPointer, bias), // its alignment counts
		set(prefer, preference, cublasapi.LtMatmulPrefMaxWorkspaceBytes, uint64(workspace)),
		set(prefer, preference, cublasapi.LtMatmulPrefReductionSchemeMask, uint32(cublasapi.LtReductionSchemeComputeType)),
		set(prefer, preference, cublasapi.LtMatmulPrefMinAlignmentABytes, key.b.alignment),
		set(prefer, preference, cublasapi.LtMatmulPrefMinAlignmentBBytes, key.a.alignment),
		set(prefer, preference, cublasapi.LtMatmulPrefMinAlignmentCBytes, key.c.alignment),
		set(prefer, preference, cublasapi.LtMatmulPrefMinAlignmentDBytes, key.c.alignment))
	if err != nil {
		return err
	}
	var best cublasapi.LtMatmulHeuristicResult
	found, err := lib.LtMatmulAlgoGetHeuristic(lt, p.operation, p.layouts[0], p.layouts[1], p.layouts[2], p.layouts[2], preference, 1, &best)
	if err == nil && found == 0 {
		return cublasapi.ErrNotSupported
	}
	p.algorithm = best.Algo
	return err
}

// destroy frees the host's memory of p, which work that is submitted no longer needs.
func (e *epilogues) destroy(p *product) {
	if p.operation != 0 {
		_ = e.lib.LtMatmulDescDestroy(p.operation)
	}
	for _, layout := range p.layouts {
		if layout != 0 {
			_ = e.lib.LtMatrixLayoutDestroy(layout)
		}
	}
}

func (e *epilogues) clear() {
	for _, p := range e.products {
		e.destroy(p)
	}
	clear(e.products)
}
