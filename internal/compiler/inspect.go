package compiler

import (
	"cmp"
	"context"
	"fmt"
	"go/types"
	"strings"

	"github.com/gustgpu/gust/internal/compiler/front"
	"github.com/gustgpu/gust/internal/core/program"
)

// Inspect compiles one kernel of a package from its source, and returns it as it would be stored.
func Inspect(ctx context.Context, pattern, name string) (*program.Kernel, error) {
	loaded, err := load(ctx, "", front.LoadMode, false, nil, pattern)
	if err != nil {
		return nil, err
	}
	if len(loaded) != 1 {
		return nil, fmt.Errorf("%s names %d packages; give one", pattern, len(loaded))
	}
	p := loaded[0]
	if len(p.GoFiles) == 0 && len(p.Errors) > 0 {
		return nil, p.Errors[0]
	}
	kernels, err := kernelsIn(p, p.Syntax)
	if err = cmp.Or(syntaxError(p), err); err != nil {
		return nil, err
	}
	var names []string
	for _, k := range kernels {
		names = append(names, k.Name())
		if k.Name() != name {
			continue
		}
		compiled, err := compile(p, []*types.Func{k}, false)
		if err != nil {
			return nil, err
		}
		stored, err := program.Parse(compiled.String())
		if err != nil {
			return nil, err
		}
		return stored.Kernels[0], nil
	}
	return nil, fmt.Errorf("%s: no function %s is marked //gust:kernel; the kernels are: %s", pattern, name, cmp.Or(strings.Join(names, ", "), "none"))
}
