package nvtxapi

import (
	"testing"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/testing/bindingtest"
)

func TestConstants(t *testing.T) {
	bindingtest.Check(t, facts, "nvtx3/nvToolsExt.h", "-isystem", bindingtest.ToolkitPath(t, driver.HeaderVersion, "include"))
}
