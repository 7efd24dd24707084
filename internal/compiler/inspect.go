package compiler

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/gustgpu/gust/internal/core/program"
)

// Inspect compiles a package from its source, and returns one kernel as it would be stored. The name
// may also be that of an instance of a generic kernel, or of the kernel if there is only one instance.
func Inspect(ctx context.Context, pattern, name string) (*program.Kernel, error) {
	files, err := Build(ctx, "", nil, pattern)
	if err != nil {
		return nil, err
	}
	var all, matching []string
	var found *program.Kernel
	for _, file := range files {
		if file.Program == nil {
			continue
		}
		for _, k := range file.Program.Kernels {
			all = append(all, k.Name)
			generic, _, _ := strings.Cut(k.Name, "[")
			if k.Name == name || generic == name || k.Instance != "" && strings.HasSuffix(generic, "."+name) {
				found, matching = k, append(matching, k.Name)
			}
		}
	}
	switch len(matching) {
	case 0:
		return nil, fmt.Errorf("%s has no kernel %s; its kernels are: %s", pattern, name, cmp.Or(strings.Join(all, ", "), "none"))
	case 1:
		alone := &program.Program{Package: found.Program.Package, Kernels: []*program.Kernel{found}}
		stored, err := program.Parse(alone.String())
		if err != nil {
			return nil, err
		}
		return stored.Kernels[0], nil
	}
	return nil, fmt.Errorf("%s has several such kernels; name one package, and one of these: %s", pattern, strings.Join(matching, ", "))
}
