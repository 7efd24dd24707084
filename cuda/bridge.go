package cuda

import (
	"errors"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/bridge"
	"github.com/gustgpu/gust/internal/failure"
)

func init() {
	bridge.SetTap = func(stream any, tap bridge.Tap) (func(), error) { return stream.(*Stream).setTap(tap) }
	bridge.KernelOf = func(kernel any) bridge.Kernel {
		k := kernel.(*Kernel)
		return bridge.Kernel{Life: k.life, Params: k.signature.Params, Limits: k.limits, AllowShared: k.allowShared}
	}
	bridge.Explain = func(err error) error {
		code, _ := errors.AsType[driver.Error](err)
		switch remedy, cause := explain(code); {
		case cause == nil:
			return err
		case remedy == "":
			return failure.Newf(cause, "%w", err)
		default:
			return failure.Newf(cause, "%w; %s", err, remedy)
		}
	}
}
