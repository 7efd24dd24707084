package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gustgpu/gust/internal/atomicfile"
	"github.com/gustgpu/gust/internal/devicename"
	"github.com/gustgpu/gust/launch"
)

type runFlags struct {
	device               string
	grid, block          dimensions
	shared, repeat       int
	includeDirs, defines []string
}

func runCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run FILE KERNEL ARG... --grid X[,Y[,Z]] --block X[,Y[,Z]]",
		Short: "Run a kernel on NumPy files, and time it",
		Long: `Run KERNEL from a .ptx, .cubin, .fatbin or .cu file, and time it with events.
For a .cu file KERNEL may be a C++ name, such as 'sum<float>'.

Each ARG is one of the kernel's parameters:

  i32:5, f32:2.5           a scalar: i8 to i64, u8 to u64, f16, f32 or f64
  in:x.npy                 a buffer filled from a NumPy file
  out:f32:1024:y.npy       a zeroed buffer of 1024 (or 32x32) elements, saved afterwards
  inout:y.npy:result.npy   filled from the first file, saved to the second

After a failure the output files are as they were.`,
		Example: "  gust run saxpy.cu saxpy f32:2 in:x.npy inout:y.npy:result.npy i32:1024 --grid 4 --block 256",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) < 2 {
				return errors.New("run needs a FILE and a KERNEL: see gust run --help")
			}
			return f.run(cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr(), args[0], args[1], args[2:])
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.Var(&f.grid, "grid", "the number of blocks")
	flags.Var(&f.block, "block", "the number of threads in a block")
	flags.IntVar(&f.shared, "shared", 0, "`BYTES` of dynamic shared memory for each block")
	flags.IntVar(&f.repeat, "repeat", 1, "time `N` runs, each from the same data, and save the first")
	flags.StringVar(&f.device, "device", "any", "the `NAME` from gust devices; any is $GUST_DEVICE, else a GPU, else soft")
	flags.StringArrayVarP(&f.includeDirs, "include-dir", "I", nil, "look for a .cu file's headers in `DIR`")
	flags.StringArrayVarP(&f.defines, "define", "D", nil, "define the macro `NAME[=VALUE]` for a .cu file")
	return cmd
}

func (f *runFlags) run(ctx context.Context, stdout, stderr io.Writer, path, name string, texts []string) error {
	switch {
	case f.grid == nil || f.block == nil:
		return errors.New("run needs --grid and --block, such as --grid 4 --block 256")
	case f.repeat < 1:
		return fmt.Errorf("--repeat is %d, and must be at least 1", f.repeat)
	case f.shared < 0:
		return fmt.Errorf("--shared is %d, and cannot be negative", f.shared)
	}
	code, err := readCode(path, f.includeDirs, f.defines)
	if err != nil {
		return err
	}
	args, err := parseArguments(texts)
	if err != nil {
		return err
	}

	dev, err := devicename.Open(f.device)
	if err != nil {
		return err
	}
	cu, err := dev.PrimaryContext()
	if err != nil {
		return err
	}
	defer cu.Close()
	module, err := code.load(ctx, cu, name, stderr)
	if err != nil {
		return err
	}
	defer module.Close()
	kernel, err := module.Kernel(name)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}

	t := &trial{args: args, config: launch.Grid(f.grid...).Block(f.block...).Shared(f.shared)}
	defer t.Close()
	if err := t.prepare(cu, kernel); err != nil {
		return err
	}
	times, results, err := t.repeat(ctx, f.repeat)
	if err != nil {
		return err
	}

	// Saving comes last, so that no failure can follow it.
	if _, err := fmt.Fprintf(stdout, "device  %s\nkernel  %s, grid %v, block %v\ntime    %s\n", dev.Info().Name, name, &f.grid, &f.block, summarize(times)); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return atomicfile.Write(results...)
}

func summarize(times []time.Duration) string {
	show := func(d time.Duration) string { return fmt.Sprintf("%.4f ms", d.Seconds()*1000) }
	n := len(times)
	if n == 1 {
		return show(times[0])
	}
	sorted := slices.Sorted(slices.Values(times))
	median := (sorted[(n-1)/2] + sorted[n/2]) / 2
	return fmt.Sprintf("median %s, min %s, max %s, of %d runs", show(median), show(sorted[0]), show(sorted[n-1]), n)
}

// dimensions is the value of --grid or --block.
type dimensions []int

func (*dimensions) Type() string { return "X[,Y[,Z]]" }

func (d *dimensions) String() string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint([]int(*d)), "[]"), " ", ",")
}

func (d *dimensions) Set(text string) error {
	*d = nil
	for field := range strings.SplitSeq(text, ",") {
		n, err := strconv.Atoi(strings.TrimSpace(field))
		if *d = append(*d, n); err != nil || n < 1 || len(*d) > 3 {
			return errors.New("want one to three positive integers, such as 16,16")
		}
	}
	return nil
}
