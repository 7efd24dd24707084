// Gust lists devices, diagnoses an installation, and compiles and runs kernels.
//
// Usage:
//
//	gust devices [--json]
//	gust doctor
//	gust build [--check] [--tags LIST] [PACKAGE...]
//	gust inspect PACKAGE KERNEL [--target T]
//	gust run FILE KERNEL ARG... --grid X[,Y[,Z]] --block X[,Y[,Z]]
//	gust bench [--json] [--device NAME]
//
// "gust help COMMAND" and docs/command-line.md have the details.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/gustgpu/gust/cuda"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal kills the process, in case it is in a driver call that nothing interrupts.
	context.AfterFunc(ctx, stop)
	os.Exit(execute(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// execute runs a command line, and returns the exit status.
func execute(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:           "gust",
		Short:         "Gust lists devices, diagnoses an installation, and compiles and runs kernels",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(devicesCommand(), doctorCommand(), buildCommand(), inspectCommand(), runCommand(), benchCommand())
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w: see %s --help", err, cmd.CommandPath())
	})
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)

	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if ctx.Err() != nil {
		fmt.Fprintln(stderr, "gust: interrupted")
		return 130
	}
	// The library's errors already start with "gust: ".
	fmt.Fprintln(stderr, "gust:", strings.TrimPrefix(err.Error(), "gust: "))
	if compile, ok := errors.AsType[*cuda.CompileError](err); ok && !strings.Contains(err.Error(), strings.TrimSpace(compile.Log)) {
		fmt.Fprintf(stderr, "\n%s\n", compile.Log)
	}
	return 1
}
