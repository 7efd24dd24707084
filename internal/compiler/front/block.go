package front

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"strings"
)

// maxThreads is the most threads that a block can be declared to have.
const maxThreads = 1024

// IsBlockDirective reports whether a comment starts with //gust:block.
func IsBlockDirective(comment *ast.Comment) bool {
	return strings.Fields(comment.Text)[0] == "//gust:block"
}

// declaredBlock returns the sizes in the //gust:block of a kernel, or 0s if it has none.
func (s *Source) declaredBlock(kernel *types.Func) (block [3]int, err error) {
	decl := declarationAt(s.packages[kernel.Pkg()], kernel.Pos()).(*ast.FuncDecl)
	for _, comment := range decl.Doc.List {
		switch {
		case !IsBlockDirective(comment):
			continue
		case block[0] != 0:
			err = fmt.Errorf("%s has a block already", kernel.Name())
		default:
			block, err = s.blockOf(kernel.Pkg(), comment)
		}
		if err != nil {
			return block, fmt.Errorf("%v: //gust:block: %w", s.root.Fset.Position(comment.Pos()), err)
		}
	}
	return block, nil
}

func (s *Source) blockOf(home *types.Package, comment *ast.Comment) ([3]int, error) {
	block := [3]int{1, 1, 1}
	words := strings.Fields(comment.Text)[1:]
	if len(words) < 1 || len(words) > len(block) {
		return block, fmt.Errorf("it has %d sizes; give one to three, as in //gust:block 16 16", len(words))
	}
	for i, word := range words {
		result, err := types.Eval(token.NewFileSet(), home, comment.Pos(), word)
		if err != nil || result.Value == nil || constant.ToInt(result.Value).Kind() != constant.Int {
			return block, fmt.Errorf("%s is not an integer constant; give a number or a constant of the package, with no spaces in it", word)
		}
		size, exact := constant.Int64Val(constant.ToInt(result.Value))
		if !exact || size < 1 || size > maxThreads {
			return block, fmt.Errorf("the size %v is not from 1 to %d", result.Value, maxThreads)
		}
		block[i] = int(size)
	}
	if threads := block[0] * block[1] * block[2]; threads > maxThreads {
		return block, fmt.Errorf("the block has %d threads, and can have at most %d", threads, maxThreads)
	}
	return block, nil
}
