package cuda

import (
	"github.com/gustgpu/gust/internal/bridge"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/internal/core/program"
)

func init() {
	bridge.SetTap = func(stream any, tap bridge.Tap) (func(), error) { return stream.(*Stream).setTap(tap) }
	bridge.KernelOf = func(kernel any) bridge.Kernel {
		k := kernel.(*Kernel)
		return bridge.Kernel{
			Lifetime: k.lifetime, Params: k.signature.Params, Limits: k.limits, AllowShared: k.allowShared,
			Compiled: k.signature.Compiled != nil, Prints: k.prints,
		}
	}
	bridge.Load = func(cu any, kernel *kernelcall.Compiled) (any, error) { return cu.(*Context).load(kernel) }
	bridge.Reports = func(cu any) *program.Reports { return &cu.(*Context).core.reports }
	bridge.Explain = func(err error) error {
		switch remedy, cause := explain(err); {
		case cause == nil:
			return err
		case remedy == "":
			return failure.Newf(cause, "%w", err)
		default:
			return failure.Newf(cause, "%w; %s", err, remedy)
		}
	}
}
