package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing/fstest"

	"modernc.org/cc/v4"
)

const predefined = `
#define __GNUC__ 4
#define __LP64__ 1
int __predefined_declarator;
`

// newerFile is the name under which library.newer is parsed.
const newerFile = "<newer>"

// standardShims replace the system's headers, so that the output is the same
// everywhere. They avoid long, whose width differs on Windows.
var standardShims = map[string]string{
	"stddef.h": "#pragma once\ntypedef unsigned long long size_t;",
	"stdlib.h": "#include <stddef.h>",
	"stdint.h": `#pragma once
		typedef signed char int8_t; typedef unsigned char uint8_t;
		typedef short int16_t; typedef unsigned short uint16_t;
		typedef int int32_t; typedef unsigned uint32_t;
		typedef long long int64_t; typedef unsigned long long uint64_t;
		typedef long long intptr_t; typedef unsigned long long uintptr_t;`,
}

// A header holds what a library's own files declare, in their order.
type header struct {
	functions []*cc.Declarator
	typedefs  []typedef
	macros    []*cc.Macro // without parameters, and not empty
}

type typedef struct {
	name   string
	typ    cc.Type
	target string // the typedef that this one merely renames, if any
}

// parse reads a library's headers from the folders in include.
func parse(lib *library, include []string) (*header, error) {
	include = slices.Clone(include)
	for i := range include {
		var err error
		if include[i], err = filepath.Abs(include[i]); err != nil {
			return nil, err
		}
	}
	ast, err := translate(lib, include)
	if err != nil {
		return nil, err
	}
	own := func(n cc.Node) bool {
		file := n.Position().Filename
		return file == newerFile || slices.ContainsFunc(include, func(folder string) bool { return strings.HasPrefix(file, folder) })
	}

	h := new(header)
	for unit := ast.TranslationUnit; unit != nil; unit = unit.TranslationUnit {
		d := unit.ExternalDeclaration.Declaration
		if d != nil {
			for list := d.InitDeclaratorList; list != nil; list = list.InitDeclaratorList {
				declarator := list.InitDeclarator.Declarator
				if own(declarator) {
					h.add(declarator, d.DeclarationSpecifiers)
				}
			}
		}
	}
	for _, m := range ast.Macros {
		if own(m) && !m.IsFnLike && len(m.ReplacementList()) > 0 {
			h.macros = append(h.macros, m)
		}
	}
	slices.SortFunc(h.macros, func(a, b *cc.Macro) int {
		p, q := a.Position(), b.Position()
		return cmp.Or(cmp.Compare(p.Filename, q.Filename), cmp.Compare(p.Line, q.Line))
	})
	return h, nil
}

func (h *header) add(d *cc.Declarator, specifiers *cc.DeclarationSpecifiers) {
	switch {
	case d.IsTypename():
		t := typedef{name: d.Name(), typ: d.Type()}
		plain := d.Pointer == nil && d.DirectDeclarator.Case == cc.DirectDeclaratorIdent
		for s := specifiers; plain && s != nil; s = s.DeclarationSpecifiers {
			if s.TypeSpecifier != nil && s.TypeSpecifier.Case == cc.TypeSpecifierTypeName {
				t.target = s.TypeSpecifier.Token.SrcStr()
			}
		}
		// A struct may be announced before it is defined, and the definition counts.
		h.typedefs = append(slices.DeleteFunc(h.typedefs, func(old typedef) bool { return old.name == t.name }), t)
	case d.Type().Kind() == cc.Function && !d.IsStatic():
		h.functions = append(h.functions, d)
	}
}

func translate(lib *library, include []string) (*cc.AST, error) {
	const shimFolder = "<shims>" // in memory; the parser opens any other file from the disk
	shims := fstest.MapFS{}
	for _, files := range []map[string]string{standardShims, lib.shims} {
		for name, text := range files {
			shims[shimFolder+"/"+name] = &fstest.MapFile{Data: []byte(text + "\n")}
		}
	}

	// All supported platforms lay out the accepted types as linux/amd64 does.
	abi, err := cc.NewABI("linux", "amd64")
	if err != nil {
		return nil, err
	}
	folders := append([]string{shimFolder}, include...)
	for _, name := range lib.headers { // the parser does not look beside the including file
		folders = append(folders, filepath.Join(include[0], filepath.Dir(name)))
	}
	config := &cc.Config{
		ABI:             abi,
		FS:              shims,
		IncludePaths:    folders,
		SysIncludePaths: folders,
		DefaultSizeT:    cc.ULongLong,
		EvalAllMacros:   true,
		Header:          true,
	}
	return cc.Translate(config, []cc.Source{
		{Name: "<predefined>", Value: predefined},
		{Name: "<library>", Value: includes(lib)},
		{Name: newerFile, Value: lib.newer},
	})
}

func includes(lib *library) string {
	var b strings.Builder
	for _, name := range lib.defines {
		fmt.Fprintf(&b, "#define %s\n", name)
	}
	for _, name := range lib.headers {
		fmt.Fprintf(&b, "#include <%s>\n", name)
	}
	return b.String()
}
