package cudatest

import (
	"fmt"
	"testing"

	"github.com/gustgpu/gust/internal/native/ncclapi"
	"github.com/gustgpu/gust/internal/testing/testenv"
)

// NCCL skips or fails the test unless GUST_DEVICE names a GPU and NCCL is installed.
func NCCL(t testing.TB) {
	t.Helper()
	GPU(t)
	if _, err := ncclapi.Load(); err != nil {
		testenv.Missing(t, testenv.NCCL, err)
	}
}

// Loopback returns the settings with which ranks share one GPU, each as a host of
// its own, and talk only over the loopback interface.
func Loopback(rank int) []string {
	return []string{fmt.Sprint("NCCL_HOSTID=gust-test-", rank), "NCCL_SOCKET_IFNAME=lo", "NCCL_NET=Socket", "NCCL_IB_DISABLE=1"}
}
