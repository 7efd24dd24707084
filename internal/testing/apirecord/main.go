// Apirecord prints a module's public API as sorted text, and finds the changes that
// break programs. scripts/api runs it.
//
//	apirecord print MODULE-FOLDER [RELEASED-RECORD]
//	apirecord check RELEASED-RECORD CURRENT-RECORD CHANGELOG
//
// Each line of a record is a name and one fact about it that a program can rely on:
//
//	cuda.Version type struct
//	cuda.Version is comparable
//	cuda.Version.Major field int
//	cuda.Version.String method() string
//
// A change that keeps programs compiling only adds lines. So a record has nothing that
// a program cannot see: no name of a parameter, a type parameter (they are T1, T2, …),
// an unexported field or an internal package.
package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "apirecord:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	switch {
	case (len(args) == 2 || len(args) == 3) && args[0] == "print":
		released, err := readFiles(args[2:])
		if err != nil {
			return err
		}
		text, err := record(args[1], strings.Join(released, ""))
		fmt.Print(text)
		return err
	case len(args) == 4 && args[0] == "check":
		texts, err := readFiles(args[1:])
		if err != nil {
			return err
		}
		return check(texts[0], texts[1], texts[2])
	}
	return errors.New("usage: apirecord print MODULE-FOLDER [RELEASED-RECORD] | check RELEASED-RECORD CURRENT-RECORD CHANGELOG")
}

func readFiles(paths []string) (texts []string, err error) {
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		texts = append(texts, string(content))
	}
	return texts, nil
}
