package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gustgpu/gust/internal/atomicfile"
	"github.com/gustgpu/gust/internal/compiler"
)

func buildCommand() *cobra.Command {
	var check bool
	var tags string
	cmd := &cobra.Command{
		Use:   "build [PACKAGE...]",
		Short: "Compile the Go kernels of packages",
		Long: `Compile the functions that are marked //gust:kernel, and write them to kernels_gust.go
in their package, with a function NameCall for each. Commit that file: with it the
package needs only go build. The default is the package in the current folder.

A package's file also gets the instances of generic kernels that the package uses.
If any kernel fails to compile, no file is changed.`,
		Example: "  gust build ./...",
		RunE: func(cmd *cobra.Command, patterns []string) error {
			if len(patterns) == 0 {
				patterns = []string{"."}
			}
			var list []string
			if cmd.Flags().Changed("tags") {
				list = append([]string{}, strings.Fields(strings.ReplaceAll(tags, ",", " "))...)
			}
			files, err := compiler.Build(cmd.Context(), "", list, patterns...)
			if err != nil {
				return err
			}
			if len(files) == 0 {
				fmt.Fprintln(cmd.ErrOrStderr(), "gust: no function is marked //gust:kernel, in the files that go build would take")
			}
			return update(files, check)
		},
	}
	cmd.Flags().BoolVar(&check, "check", false, "change nothing, and fail if a generated file is stale")
	cmd.Flags().StringVar(&tags, "tags", "", "a comma-separated `LIST` of build tags, as for go build")
	return cmd
}

func update(files []compiler.File, check bool) (err error) {
	var written []atomicfile.File
	var removed []string
	for _, file := range files {
		switch {
		case !file.Stale():
		case check:
			err = errors.Join(err, fmt.Errorf("%s is stale: run gust build", file.Path))
		case file.Content == nil:
			removed = append(removed, file.Path)
		default:
			written = append(written, atomicfile.File{Path: file.Path, Content: bytes.NewReader(file.Content)})
		}
	}
	if err == nil {
		err = atomicfile.Write(written...)
	}
	for i := 0; i < len(removed) && err == nil; i++ {
		err = os.Remove(removed[i])
	}
	return err
}
