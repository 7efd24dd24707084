package source

import (
	"runtime/debug"
	"slices"
	"strings"
)

// directives returns the words of each directive of a go.mod or a go.work file, if it can be read. Each has
// at least two words, of which the first is its keyword, also in a block.
func directives(path string) (lines [][]string) {
	text, _ := readRegular(path)
	var block []string
	for line := range strings.Lines(string(text)) {
		line, _, _ = strings.Cut(line, "//")
		words := slices.Concat(block, strings.Fields(line))
		for i := range words {
			words[i] = strings.Trim(words[i], "\"`")
		}
		switch {
		case len(words) < 2:
		case words[1] == "(":
			block = words[:1]
		case words[1] == ")":
			block = nil
		default:
			lines = append(lines, words)
		}
	}
	return lines
}

// requirements returns the modules that a go.mod file requires, with their replacements.
func requirements(path string) (modules []*debug.Module) {
	lines := directives(path)
	for _, line := range lines {
		if line[0] == "require" && len(line) == 3 {
			modules = append(modules, &debug.Module{Path: line[1], Version: line[2]})
		}
	}
	for _, line := range lines {
		arrow := slices.Index(line, "=>")
		if line[0] != "replace" || arrow < 2 || arrow == len(line)-1 {
			continue
		}
		for _, module := range modules {
			if module.Path == line[1] && (arrow == 2 || module.Version == line[2]) {
				module.Replace = &debug.Module{Path: line[arrow+1], Version: strings.Join(line[arrow+2:], "")}
			}
		}
	}
	return modules
}
