package cublas

import (
	"errors"
	"testing"

	"github.com/gustgpu/gust/cuda/cublas/internal/blas"
	"github.com/gustgpu/gust/cuda/soft"
	"github.com/gustgpu/gust/internal/testing/cudatest"
)

func TestTheSoftwareDeviceNamesItsImport(t *testing.T) {
	software := blas.Software
	blas.Software = nil
	defer func() { blas.Software = software }()
	_, err := New(cudatest.Keep(cudatest.Must(soft.New(nil))(t).PrimaryContext())(t))
	cudatest.Fails(t, err, errors.ErrUnsupported, "cuda/cublas/softblas")
}

func TestLibraryIsDescribedOrSaysWhatToInstall(t *testing.T) {
	info, err := Library()
	if err != nil {
		cudatest.Fails(t, err, ErrNoLibrary, "libcublas", "CUDA_PATH")
	} else if info.Path == "" || info.Version.Major < 12 {
		t.Errorf("got %+v", info)
	}
}
