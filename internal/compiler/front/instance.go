package front

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/ssa"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// Instance is a generic kernel with its type arguments.
type Instance struct {
	Kernel   *types.Func
	TypeArgs []types.Type
	fn       *ssa.Function
}

// Name returns the instance's name in messages.
func (i Instance) Name() string {
	var args []string
	for _, arg := range i.TypeArgs {
		args = append(args, types.TypeString(types.Unalias(arg), (*types.Package).Name))
	}
	return i.Kernel.Name() + "[" + strings.Join(args, ", ") + "]"
}

// Instance translates an instance that [Source.Instances] found, or returns an *[ir.Error].
func (s *Source) Instance(i Instance) (*ir.Func, error) { return s.translate(i.Kernel, i.fn, i.Name()) }

// Exact reports whether the last instance might have other code if a type argument were replaced by a type
// that is defined from it.
func (s *Source) Exact() bool { return s.exact }

// tellsTypesApart reports whether fn is generic code that may put a value of a type argument into an
// interface, or look for one there.
func tellsTypesApart(fn *ssa.Function) bool {
	return len(fn.TypeArgs()) > 0 && slices.ContainsFunc(fn.Blocks, func(b *ssa.BasicBlock) bool {
		return slices.ContainsFunc(b.Instrs, func(instr ssa.Instruction) bool {
			boxing, boxes := instr.(*ssa.MakeInterface)
			_, asserts := instr.(*ssa.TypeAssert)
			return asserts || boxes && boxing.X.Type() != types.Typ[types.String]
		})
	})
}

// IsGenericKernel reports whether decl declares a kernel with type parameters.
func IsGenericKernel(decl ast.Decl) bool {
	fn, ok := decl.(*ast.FuncDecl)
	return ok && fn.Type.TypeParams != nil && HasDirective(fn, "kernel")
}

// noteGenerics notes the generic kernels of a package, after those of its imports.
func (s *Source) noteGenerics(p *packages.Package) {
	for _, imported := range p.Imports {
		s.instantiates[p] = s.instantiates[p] || s.instantiates[imported]
	}
	for _, file := range p.Syntax {
		for _, decl := range file.Decls {
			if IsGenericKernel(decl) {
				s.generics[p.TypesInfo.Defs[decl.(*ast.FuncDecl).Name]] = true
				s.instantiates[p] = true
			}
		}
	}
}

// Instances returns the instances whose calls a package can make, through any generic functions and types.
// It leaves out those that only the plain functions of other packages make. The packages must declare a
// function NameCall for each generic kernel, whose body refers to the kernel with its own type arguments.
func (s *Source) Instances(p *packages.Package) (instances []Instance, err error) {
	if !s.instantiates[p] {
		return nil, nil
	}
	if err := s.hidingError(p); err != nil {
		return nil, err
	}
	defer func() {
		// Code that is derived from a type error has no error of its own, and go/ssa cannot take it.
		if problem := recover(); problem != nil && len(p.TypeErrors) > 0 {
			err = p.TypeErrors[0]
		} else if problem != nil {
			err = fmt.Errorf("%s: the search for instances of kernels failed: %v", p.PkgPath, problem)
		}
	}()
	home := s.ssa.Package(p.Types)
	home.Build()
	search := &instanceSearch{source: s, seen: make(map[*ssa.Function]bool)}
	search.visit(home.Func("init"))
	for _, file := range p.Syntax {
		for _, decl := range file.Decls {
			if fn, ok := decl.(*ast.FuncDecl); ok {
				search.visitDeclared(p.TypesInfo.Defs[fn.Name])
			}
		}
	}
	return search.found, nil
}

// hidingError returns a type error in a declaration that may lead to instances, which could not be found.
func (s *Source) hidingError(p *packages.Package) error {
	for _, err := range p.TypeErrors {
		decl := declarationAt(p, err.Pos)
		if decl == nil {
			continue
		}
		for node := range ast.Preorder(decl) {
			id, _ := node.(*ast.Ident)
			used := p.TypesInfo.Uses[id]
			if used == nil || !s.instantiates[s.packages[used.Pkg()]] {
				continue
			}
			if generic, ok := used.Type().(interface{ TypeParams() *types.TypeParamList }); ok && generic.TypeParams() != nil {
				return err
			}
		}
	}
	return nil
}

type instanceSearch struct {
	source *Source
	seen   map[*ssa.Function]bool
	found  []Instance
}

func (search *instanceSearch) visitDeclared(object types.Object) {
	declared, ok := object.(*types.Func)
	if ok && declared.Signature().TypeParams() == nil && declared.Signature().RecvTypeParams() == nil {
		search.visit(search.source.ssa.FuncValue(declared))
	}
}

func (search *instanceSearch) visit(fn *ssa.Function) {
	if fn == nil || search.seen[fn] {
		return
	}
	search.seen[fn] = true
	for _, b := range fn.Blocks {
		for _, instruction := range b.Instrs {
			if conversion, ok := instruction.(*ssa.MakeInterface); ok {
				search.visitMethods(conversion.X.Type())
			}
			for _, operand := range instruction.Operands(nil) {
				if callee, ok := (*operand).(*ssa.Function); ok {
					search.follow(fn, callee)
				}
			}
		}
	}
}

// visitMethods follows the methods that can be called once a value is in an interface.
func (search *instanceSearch) visitMethods(typ types.Type) {
	program := search.source.ssa
	for method := range program.MethodSets.MethodSet(typ).Methods() {
		if declared := method.Obj().(*types.Func); declared.Origin() != declared {
			search.visit(program.MethodValue(method))
		}
	}
}

func (search *instanceSearch) follow(caller, callee *ssa.Function) {
	if kernel := declarationOf(callee); kernel != nil && search.source.generics[kernel] {
		isCall := declarationOf(caller) == kernel.Pkg().Scope().Lookup(kernel.Name()+"Call")
		if isCall && !slices.ContainsFunc(search.found, func(i Instance) bool { return i.fn == callee }) {
			search.found = append(search.found, Instance{kernel, callee.TypeArgs(), callee})
		}
	}
	// Instances, closures and wrappers have no package of their own, or are part of their caller.
	if callee.Pkg == nil || callee.Parent() != nil {
		search.visit(callee)
	}
}

// declarationOf returns the function or method that fn is, is an instance of, or is a closure in. It may return nil.
func declarationOf(fn *ssa.Function) *types.Func {
	for fn.Parent() != nil {
		fn = fn.Parent()
	}
	declared, ok := fn.Object().(*types.Func)
	if !ok {
		return nil
	}
	return declared.Origin()
}

// CanInstantiate reports whether a package, or one that it imports, has a generic kernel.
func CanInstantiate(root *packages.Package) bool {
	for p := range packages.Postorder([]*packages.Package{root}) {
		if slices.ContainsFunc(p.Syntax, func(file *ast.File) bool { return slices.ContainsFunc(file.Decls, IsGenericKernel) }) {
			return true
		}
	}
	return false
}
