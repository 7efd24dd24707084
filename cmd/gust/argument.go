package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/gustgpu/gust/cmd/gust/internal/npy"
	"github.com/gustgpu/gust/internal/atomicfile"
)

// An argument is one ARG of gust run: a scalar, or else a buffer.
type argument struct {
	text   string
	scalar any

	layout  npy.Layout // of a scalar too
	size    int        // in bytes
	initial []byte     // nil for zeros
	input   string     // "" for zeros
	output  string     // "" if it is not saved
}

// parseArguments reads the input files, and makes sure that the outputs can be
// written, so that no run is wasted.
func parseArguments(texts []string) ([]*argument, error) {
	var args []*argument
	savers := map[string]int{}
	for i, text := range texts {
		a := &argument{text: text}
		args = append(args, a)
		if err := a.parse(); err != nil {
			return nil, a.failure(i, err)
		}
		if strings.EqualFold(a.output, os.DevNull) {
			a.output = ""
		}
		if a.output == "" {
			continue
		}
		target, err := atomicfile.Check(a.output)
		if err != nil {
			return nil, a.failure(i, err)
		}
		if earlier, ok := savers[target]; ok {
			return nil, a.failure(i, fmt.Errorf("argument %d is saved to the same file", earlier+1))
		}
		savers[target] = i
	}
	return args, nil
}

func (a *argument) failure(index int, err error) error {
	return fmt.Errorf("argument %d (%s): %w", index+1, a.text, err)
}

func (a *argument) parse() (err error) {
	kind, rest, found := strings.Cut(a.text, ":")
	switch {
	case found && elementTypes[kind].parse != nil:
		a.layout.Type = elementTypes[kind].npy
		a.scalar, err = elementTypes[kind].parse(rest)
		return err
	case kind == "in" && rest != "":
		return a.read(rest)
	case kind == "out":
		return a.parseOut(rest)
	case kind == "inout":
		var input string
		if input, a.output, err = cutPaths(rest); err != nil {
			return err
		}
		return a.read(input)
	}
	return errors.New("want in:FILE, out:TYPE:SHAPE:FILE, inout:FILE:FILE, or TYPE:VALUE with one of " + scalarTypes)
}

func (a *argument) read(path string) error {
	file, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	array, err := npy.Decode(file)
	if err != nil {
		return err
	}
	a.input, a.layout = path, array.Layout
	a.initial, a.size = array.Data, len(array.Data)
	return nil
}

func (a *argument) parseOut(text string) (err error) {
	fields := strings.SplitN(text, ":", 3)
	if len(fields) < 3 || fields[2] == "" {
		return errors.New("want out:TYPE:SHAPE:FILE, such as out:f32:32x32:y.npy")
	}
	element, ok := elementTypes[fields[0]]
	if !ok {
		return fmt.Errorf("the type %q is none of %s", fields[0], arrayTypes)
	}
	a.layout.Type, a.output = element.npy, fields[2]
	for field := range strings.SplitSeq(fields[1], "x") {
		n, err := strconv.Atoi(field)
		if err != nil || n < 0 {
			return fmt.Errorf("%q is not a shape such as 1024 or 32x32", fields[1])
		}
		a.layout.Shape = append(a.layout.Shape, n)
	}
	a.size, err = a.layout.Size()
	return err
}

var endOfNumPyPath = regexp.MustCompile(`(?i)\.npy:`)

// cutPaths splits INPUT:OUTPUT, where the paths may have colons of their own.
func cutPaths(text string) (input, output string, err error) {
	input, output, _ = strings.Cut(text, ":")
	if strings.Contains(output, ":") {
		ends := endOfNumPyPath.FindAllStringIndex(text, -1)
		if len(ends) != 1 {
			return "", "", errors.New("cannot tell which colon parts the two files: only the one after the first file may follow .npy")
		}
		input, output = text[:ends[0][1]-1], text[ends[0][1]:]
	}
	if input == "" || output == "" {
		return "", "", errors.New("want inout:FILE:FILE, such as inout:y.npy:result.npy")
	}
	return input, output, nil
}
