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
			examineLinker(table)
			examineNVTX(table)
			examineCuBLAS(table)
			examineNCCL(table)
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
	fmt.Fprintln(w, "\nNVRTC, which only CUDA C++ needs")
	info, err := nvrtc.Library()
	if err != nil {
		fmt.Fprintf(w, "  problem\t%v\n", err)
		return false
	}
	fmt.Fprintf(w, "  library\t%s\n  version\t%v\n", info.Path, info.Version)
	if len(info.IncludeDirs) == 0 {
		fmt.Fprintln(w, "  problem\tno headers lie beside it: to include cuda_fp16.h and the like, install the toolkit's, or name their folder with -I")
	} else {
		fmt.Fprintf(w, "  headers\t%s\n", strings.Join(info.IncludeDirs, ", "))
	}
	return true
}

func examineLinker(w io.Writer) {
	info, err := nvrtc.Linker()
	reportLibrary(w, "nvJitLink, which only linking needs", info.Path, info.Version, err)
}

func examineCuBLAS(w io.Writer) {
	info, err := cublas.Library()
	reportLibrary(w, "cuBLAS, which only package cublas needs", info.Path, info.Version, err)
}

func examineNCCL(w io.Writer) {
	info, err := nccl.Library()
	reportLibrary(w, "NCCL, which only package nccl needs", info.Path, info.Version, err)
}

func reportLibrary(w io.Writer, title, path string, version cuda.Version, err error) {
	if fmt.Fprintf(w, "\n%s\n", title); err != nil {
		fmt.Fprintf(w, "  problem\t%v\n", err)
	} else {
		fmt.Fprintf(w, "  library\t%s\n  version\t%v\n", path, version)
	}
}

func examineNVTX(w io.Writer) {
	fmt.Fprintln(w, "\nNVTX, which only a profiler's annotations need")
	if info, err := nvtx.Library(); err != nil {
		fmt.Fprintf(w, "  problem\t%v\n", err)
	} else {
		fmt.Fprintf(w, "  library\t%s\n", info.Path)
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

// tryDevice finds what versions alone do not show, such as a device that another
// process holds, or an NVRTC without its builtins.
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
