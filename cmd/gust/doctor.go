package main

import (
	"context"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/cublas"
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/cuda/nccl"
	"github.com/gustgpu/gust/cuda/nvrtc"
	"github.com/gustgpu/gust/cuda/nvtx"
	"github.com/gustgpu/gust/internal/backend/registry"
)

func doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Say where each library was found, or why not and what to do",
		Long: `Say where each library was found and its version, or why not and what to do.
Every library is optional, so a missing one does not make this command fail.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			examineDriver(table)
			withNVRTC := examineNVRTC(table)
			linker, err := nvrtc.Linker()
			reportLibrary(table, "nvJitLink, which only linking needs", linker.Path, linker.Version, err)
			annotations, err := nvtx.Library()
			reportLibrary(table, "NVTX, which only a profiler's annotations need", annotations.Path, nil, err)
			blas, err := cublas.Library()
			reportLibrary(table, "cuBLAS, which only package cublas needs", blas.Path, blas.Version, err)
			collectives, err := nccl.Library()
			reportLibrary(table, "NCCL, which only package nccl needs", collectives.Path, collectives.Version, err)
			examineRuntimes(table)
			examineDevices(cmd.Context(), table, withNVRTC)
			if err := cmd.Context().Err(); err != nil {
				return err
			}
			return table.Flush()
		},
	}
}

func examineDriver(w io.Writer) {
	fmt.Fprintln(w, "CUDA driver")
	if lib, err := driver.Load(); err == nil {
		fmt.Fprintf(w, "  library\t%s\n", lib.Path())
		if version, err := lib.DriverGetVersion(); err == nil {
			fmt.Fprintf(w, "  version\t%v\n", cuda.Version{Major: int(version / 1000), Minor: int(version % 1000 / 10)})
		}
	}
	if _, err := cuda.Devices(); err != nil {
		fmt.Fprintf(w, "  problem\t%v\n", err)
	}
}

func examineNVRTC(w io.Writer) (found bool) {
	info, err := nvrtc.Library()
	reportLibrary(w, "NVRTC, which only CUDA C++ needs", info.Path, info.Version, err)
	if err != nil {
		return false
	}
	if len(info.IncludeDirs) == 0 {
		fmt.Fprintln(w, "  problem\tno headers lie beside it: to include cuda_fp16.h and the like, install the toolkit's, or name their folder with -I")
	} else {
		fmt.Fprintf(w, "  headers\t%s\n", strings.Join(info.IncludeDirs, ", "))
	}
	return true
}

// reportLibrary writes one library's section. The version is nil for a library that has none.
func reportLibrary(w io.Writer, title, path string, version fmt.Stringer, err error) {
	fmt.Fprintf(w, "\n%s\n", title)
	switch {
	case err != nil:
		fmt.Fprintf(w, "  problem\t%v\n", err)
	case version == nil:
		fmt.Fprintf(w, "  library\t%s\n", path)
	default:
		fmt.Fprintf(w, "  library\t%s\n  version\t%v\n", path, version)
	}
}

func examineDevices(ctx context.Context, w io.Writer, withNVRTC bool) {
	fmt.Fprintln(w, "\nDevices")
	for _, entry := range registry.List() {
		fmt.Fprintf(w, "  %s\t%s\n", entry.Info.ID, entry.Info.Name)
		dev := registry.CUDADevice(entry)
		isCUDA := dev != nil
		if !isCUDA {
			fmt.Fprintf(w, "\t%s\n", tryPortable(ctx, entry.Info.ID))
			continue
		}
		if target, err := tryDevice(ctx, dev, withNVRTC); err != nil {
			fmt.Fprintf(w, "\tproblem: %v\n", err)
		} else if withNVRTC {
			fmt.Fprintf(w, "\tloads CUDA C++ compiled for %s\n", target)
		}
	}
}

// tryDevice uses the device, to find problems that version numbers do not show: that another
// process holds the device, for example, or that NVRTC lacks its builtins.
func tryDevice(ctx context.Context, dev *cuda.Device, withNVRTC bool) (target string, err error) {
	cu, err := dev.PrimaryContext()
	if err != nil {
		return "", err
	}
	defer cu.Close()
	if !withNVRTC {
		return "", nil
	}
	program, err := nvrtc.Compile(ctx, dev, "__global__ void nothing() {}", &nvrtc.Options{NoCache: true})
	if err != nil {
		return "", err
	}
	module, err := program.Load(cu)
	if err != nil {
		return "", err
	}
	return program.Target, module.Close()
}
