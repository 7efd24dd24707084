package nvjitlinkapi

import (
	"testing"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/testing/bindingtest"
)

func TestConstants(t *testing.T) {
	bindingtest.Check(t, facts, "nvJitLink.h", "-isystem", bindingtest.ToolkitPath(t, driver.HeaderVersion, "include"))
}

func TestEverySymbolResolves(t *testing.T) {
	bindingtest.ToolkitPath(t, driver.HeaderVersion, "lib/libnvJitLink.so")
	lib, err := Load(driver.HeaderVersion / 1000)
	if err != nil {
		t.Fatal(err)
	}
	for i := range symbols {
		if _, err := lib.Need(i); err != nil {
			t.Error(err)
		}
	}
}
