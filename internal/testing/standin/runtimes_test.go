package standin_test

import (
	"strings"
	"testing"

	"github.com/gustgpu/gust/gusttest"
	"github.com/gustgpu/gust/internal/testing/standin"
	"github.com/gustgpu/gust/internal/testing/testenv"
)

// A runtime that the system has too must not answer in place of the one that was asked for.
func TestEachEnvironmentGivesItsRuntime(t *testing.T) {
	testenv.SkipUnderRace(t)
	for name, r := range map[string]standin.Runtime{"llvmpipe": standin.Rusticl, "Oclgrind": standin.Oclgrind} {
		t.Run(r.Name, func(t *testing.T) {
			if !r.InOwnProcess(t) {
				return
			}
			info := gusttest.Device(t).Info()
			if !strings.Contains(info.Name, name) {
				t.Errorf("got %+v", info)
			}
		})
	}
}
