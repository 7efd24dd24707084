package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/internal/compiler"
	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/compiler/target"
	"github.com/gustgpu/gust/internal/compiler/target/nvptx"
	"github.com/gustgpu/gust/internal/core/program"
)

// usualTarget is for a machine that has no GPU.
const usualTarget = "sm_90"

func inspectCommand() *cobra.Command {
	var name string
	var general bool
	cmd := &cobra.Command{
		Use:   "inspect PACKAGE KERNEL",
		Short: "Show the code that a Go kernel becomes",
		Long: `Compile one kernel, and write its code to standard output. Remarks go to standard error:
its shared and local memory, the arrays that stayed in memory and why, the checks that are left
inside loops, and its registers if ptxas or a GPU can tell.

Many kernels have special code for the usual launches, and general code for the others.
The special code is shown, unless --general is given.`,
		Example: "  gust inspect . Saxpy --target sm_90",
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			gpu := firstGPU()
			t, err := targetNamed(name, gpu)
			if err != nil {
				return err
			}
			k, err := compiler.Inspect(cmd.Context(), args[0], args[1])
			if err != nil {
				return err
			}
			if t == nil {
				return showIR(cmd, k)
			}
			return showLowered(cmd, k, t, general, gpu)
		},
	}
	cmd.Flags().StringVar(&name, "target", "", "ir, or an architecture such as sm_80 or sm_90a (default: the first GPU's, or else "+usualTarget+")")
	cmd.Flags().BoolVar(&general, "general", false, "show the general code")
	return cmd
}

// firstGPU returns nil if there is none that runs Go kernels.
func firstGPU() *cuda.Device {
	dev, err := cuda.DeviceAt(0)
	if err != nil || targetOf(dev) == nil {
		return nil
	}
	return dev
}

func targetOf(dev *cuda.Device) *target.Target {
	return nvptx.For(dev.Info().Capability.Major, dev.Info().Capability.Minor)
}

// targetNamed returns nil for the stored IR.
func targetNamed(name string, gpu *cuda.Device) (*target.Target, error) {
	if name == "" && gpu != nil {
		return targetOf(gpu), nil
	}
	name = strings.ToLower(cmp.Or(name, usualTarget))
	names := []string{"ir"}
	for _, t := range nvptx.Targets() {
		if t.Name == name {
			return t, nil
		}
		names = append(names, t.Name)
	}
	if !slices.Contains(names, name) {
		return nil, fmt.Errorf("there is no target %q; the targets are %s", name, strings.Join(names, ", "))
	}
	return nil, nil
}

func showIR(cmd *cobra.Command, k *program.Kernel) error {
	f, err := ir.Decode(k)
	if err != nil {
		return err
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "A block takes %d bytes of static shared memory. What stays in a thread's memory is decided for each target.\n", f.Bytes(ir.Shared))
	_, err = fmt.Fprint(cmd.OutOrStdout(), k.Program)
	return err
}

func showLowered(cmd *cobra.Command, k *program.Kernel, t *target.Target, general bool, gpu *cuda.Device) error {
	lowered, err := t.Lower(k, nil)
	if err != nil {
		return err
	}
	shown, remarks := &lowered.General, cmd.ErrOrStderr()
	if lowered.Special != nil {
		fmt.Fprintf(remarks, "A launch runs the special code if: %s.\n", target.Condition(lowered.Special.Func))
		if !general {
			shown = lowered.Special
		}
	}
	for _, remark := range target.Remarks(shown.Func) {
		fmt.Fprintln(remarks, remark)
	}
	if gpu != nil && targetOf(gpu).Name == t.Name {
		err = askGPU(remarks, gpu, shown.Code, k.Symbol)
	} else {
		err = askAssembler(cmd.Context(), remarks, t, shown.Code)
	}
	if err != nil {
		fmt.Fprintln(remarks, "The number of registers is not known:", err)
	}
	_, err = io.WriteString(cmd.OutOrStdout(), shown.Code)
	return err
}

func askGPU(remarks io.Writer, gpu *cuda.Device, code, symbol string) error {
	cu, err := gpu.PrimaryContext()
	if err != nil {
		return err
	}
	defer cu.Close()
	module, err := cu.LoadModule([]byte(code), nil)
	if err != nil {
		return err
	}
	k, err := module.Kernel(symbol)
	if err != nil {
		return err
	}
	info, err := k.Info()
	if err == nil {
		fmt.Fprintf(remarks, "A thread takes %d registers on %v, and %d bytes of local memory with what is spilled.\n", info.Registers, gpu, info.Local)
	}
	return err
}

var assemblerSays = regexp.MustCompile(`(?s)(\d+) bytes spill stores.*?Used (\d+) registers`)

func askAssembler(ctx context.Context, remarks io.Writer, t *target.Target, code string) error {
	folder, err := os.MkdirTemp("", "gust-inspect")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(folder) }() // the system clears its temporary files too
	source := filepath.Join(folder, "kernel.ptx")
	if err := os.WriteFile(source, []byte(code), 0o666); err != nil {
		return err
	}
	log, err := exec.CommandContext(ctx, "ptxas", "-v", "-arch="+t.Name, "-o", filepath.Join(folder, "kernel.cubin"), source).CombinedOutput()
	says := assemblerSays.FindSubmatch(log)
	if says == nil {
		return fmt.Errorf("ptxas did not tell (%w) %s", err, strings.TrimSpace(string(log)))
	}
	fmt.Fprintf(remarks, "A thread takes %s registers, and spills %s bytes, says ptxas.\n", says[2], says[1])
	return nil
}
