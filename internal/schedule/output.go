package schedule

import (
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/internal/core/memory"
)

// renewOutputs zeroes the failed buffers whose contents a Go kernel declares that it does not need. Merely
// forgetting their failure would pass off as a result whatever the kernel then leaves out.
func (view *Queue) renewOutputs(call *kernelcall.Call) {
	if view.capture != nil { // each replay would zero them
		return
	}
	for _, output := range call.FailedOutputs() {
		view.Fill(memory.RowOf(output), []byte{0}) // if it fails, so does the launch
	}
}
