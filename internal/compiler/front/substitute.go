package front

import (
	_ "embed"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/gustgpu/gust/internal/compiler/gotype"
	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/compiler/startup"
)

//go:embed fallback/fallback.go
var fallbackSource string

// The names under which that text is compiled.
const fallbackPath, fallbackFile = "gust/fallback", "gust/fallback.go"

// fallbackPackage returns package fallback as a part of the program.
func (s *Source) fallbackPackage() *ssa.Package {
	known := s.ssa.ImportedPackage(fallbackPath)
	if known != nil {
		return known
	}
	file, err := parser.ParseFile(s.root.Fset, fallbackFile, fallbackSource, parser.SkipObjectResolution)
	if err != nil {
		panic(err)
	}
	info := &types.Info{
		Types: map[ast.Expr]types.TypeAndValue{}, Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{},
		Implicits: map[ast.Node]types.Object{}, Instances: map[*ast.Ident]types.Instance{}, Scopes: map[ast.Node]*types.Scope{},
		Selections: map[*ast.SelectorExpr]*types.Selection{}, FileVersions: map[*ast.File]string{},
	}
	config := types.Config{Importer: importer.Default(), Sizes: gotype.Sizes}
	checked, err := config.Check(fallbackPath, s.root.Fset, []*ast.File{file}, info)
	if err != nil {
		panic(err)
	}
	if s.ssa.Package(types.Unsafe) == nil {
		s.ssa.CreatePackage(types.Unsafe, nil, nil, true)
	}
	return s.ssa.CreatePackage(checked, []*ast.File{file}, info, true)
}

// fallback calls a function of package fallback. Bytes can stand for a string that it only reads.
func (t *translator) fallback(name string, args ...value) value {
	fn := t.source.fallbackPackage().Func(name)
	args = slices.Clone(args)
	for i := range args {
		if gotype.Is(fn.Signature.Params().At(i).Type(), types.IsString) {
			args[i] = scalar(args[i].parts[:2]...)
		}
	}
	return t.callFunction(fn, args...)
}

func (t *translator) callFunction(fn *ssa.Function, args ...value) value {
	return t.results(t.inline(t.source.closureOf(fn), args, t.At))
}

// fallbacks has the function of package fallback that takes the place of each of these.
var fallbacks = map[string]string{
	"internal/bytealg.Equal": "Equal", "bytes.Equal": "Equal",
	"internal/bytealg.Compare": "Compare", "internal/bytealg.CompareString": "Compare",
	"internal/bytealg.IndexByte": "IndexByte", "internal/bytealg.IndexByteString": "IndexByte",
	"internal/bytealg.Count": "Count", "internal/bytealg.CountString": "Count",
	"internal/bytealg.Index": "Index", "internal/bytealg.IndexString": "Index",
	"bytes.Index": "Index", "strings.Index": "Index", "internal/stringslite.Index": "Index",
	"internal/bytealg.MakeNoZero":              "MakeBytes",
	"crypto/internal/constanttime.boolToUint8": "BoolToByte",
}

// hooks are the functions that only tell the runtime something, or ask it about a mode that is
// off. They return zero values.
var hooks = []string{
	"runtime.KeepAlive", "runtime.Gosched", "sync.*Pool.Put",
	"crypto/internal/fips140.RecordApproved", "crypto/internal/fips140.RecordNonApproved",
	"crypto/internal/fips140only.Enforced", "crypto/fips140.Enforced",
	"crypto/internal/boring/sig.StandardCrypto", "crypto/internal/boring.Unreachable",
	"strings.*Builder.copyCheck", // it would keep every Builder in memory, and its sizes unknown
}

// substitute translates a call of a library's function that cannot run as it is written.
func (t *translator) substitute(path, name string, c *ssa.Call, fn *ssa.Function, args []value) (value, bool) {
	switch path {
	case "sync/atomic":
		return t.syncAtomic(name, fn, args)
	case "reflect", "internal/reflectlite":
		return t.reflect(name, c, args), true
	}
	name = path + "." + name
	if replacement, ok := fallbacks[name]; ok {
		return t.fallback(replacement, args...), true
	}
	if slices.Contains(hooks, name) {
		var zeros []value
		for result := range fn.Signature.Results().Variables() {
			zeros = append(zeros, t.constant(result.Type(), nil))
		}
		return t.results(zeros), true
	}
	switch name {
	case "internal/stringslite.Clone", "strings.Clone": // see decideConversions
		return scalar(t.viewOrCopy(args[0].parts[0], args[0].parts[1], true), args[0].parts[1]), true
	case "internal/chacha8rand.block":
		return t.callFunction(fn.Pkg.Func("block_generic"), args...), true
	case "time.*Location.get":
		return t.timeZone(fn.Pkg, args[0].parts[0]), true
	case "sync.*Pool.Get":
		pool := gotype.Elem(fn.Signature.Recv().Type())
		field, index, _ := types.LookupFieldOrMethod(pool, true, nil, "New")
		address := t.Plus(t.deref(args[0]), gotype.Offsets(pool.Underlying().(*types.Struct))[index[0]])
		return t.fallback("PoolGet", t.load(field.Type(), address)), true
	case "fmt.Errorf":
		return t.errorf(c, args), true
	case fallbackPath + ".unavailable":
		what, _ := textOf(args[0])
		advice, _ := textOf(args[1])
		t.refuse(what, advice)
	}
	// These fields check each inverse, and would repeat a wrong one with package math/big.
	if strings.HasPrefix(path, "github.com/consensys/gnark-crypto/") && fn.Name() == "inverseExp" {
		t.check(t.truth(false), "the inverse of a field's element failed its check")
		return args[0], true
	}
	return value{}, false
}

// needsNoRecover reports whether recover can return nil in fn. Package hmac recovers from comparing
// two hashes of an uncomparable type, and package bytes from a lack of memory, which in a kernel are faults.
func needsNoRecover(fn *ssa.Function) bool {
	return strings.HasPrefix(fn.String(), "crypto/internal/fips140/hmac.New") || strings.HasPrefix(fn.String(), "bytes.growSlice")
}

// libraryVariable returns the address of a stand-in for a library's variable that describes the host.
func (t *translator) libraryVariable(g *ssa.Global) (value, bool) {
	if startup.HidesFeatures(g.Object(), t.currentPackage()) {
		size := gotype.Sizes.Sizeof(gotype.Elem(g.Type()))
		return pointer(t.address(&ir.Symbol{Space: ir.Table, Size: size, Align: 8, Data: make([]byte, size), Name: g.Name()})), true
	}
	if t.standIns[g] == nil {
		size := gotype.Sizes.Sizeof(gotype.Elem(g.Type()))
		var refs []ir.Ref
		switch g.String() {
		case "internal/bytealg.MaxLen": // of what assembly can search for, so 0 leads to plain Go
		case "time.localLoc": // only its address counts, since looking into it is a fault
		case "time.Local":
			refs = []ir.Ref{{To: t.get(g.Pkg.Var("localLoc")).parts[0].Sym}}
		case "time.UTC": // the package knows it by its address, which a copy from the host would not have
			refs = []ir.Ref{{To: t.get(g.Pkg.Var("utcLoc")).parts[0].Sym}}
		default:
			return value{}, false
		}
		put(&t.standIns, g, &ir.Symbol{Space: ir.Table, Size: size, Align: 8, Data: make([]byte, size), Refs: refs, Name: g.Name()})
	}
	return pointer(t.address(t.standIns[g])), true
}

// timeZone translates the method with which package time loads the host's zone when it is first used.
func (t *translator) timeZone(time *ssa.Package, zone *ir.Value) value {
	local, utc := t.get(time.Var("localLoc")).parts[0], t.get(time.Var("utcLoc")).parts[0]
	t.check(t.Test(ir.Ne, zone, local), "a kernel has no local time zone; call the method UTC first")
	return pointer(t.Choose(t.Test(ir.Eq, zone, t.Const(ir.Ptr, 0)), utc, zone))
}

var verbs = regexp.MustCompile(`%[^a-zA-Z%]*[a-zA-Z%]`)

// errorf returns an error that is like fmt.Errorf's, except that a kernel cannot read its message.
func (t *translator) errorf(c *ssa.Call, args []value) value {
	format, known := textOf(args[0])
	list := slices.DeleteFunc(verbs.FindAllString(format, -1), func(verb string) bool { return strings.HasSuffix(verb, "%") })
	wraps := func(verb string) bool { return strings.HasSuffix(verb, "w") }
	i := slices.IndexFunc(list, wraps)
	if known && i < 0 {
		return t.fallback("Errorf")
	}
	if !known || i >= len(args[1].boxes) || slices.ContainsFunc(list[i+1:], wraps) || strings.ContainsAny(strings.Join(list, ""), "[*") {
		t.refuse("a kernel can call fmt.Errorf only with a constant format that has at most one plain %w", "use errors.New, or a type of your own")
	}
	inner := args[1].boxes[i]
	if inner.variable != nil {
		inner = &box{value: t.valueOf(inner.variable), t: gotype.Elem(inner.variable.Type())}
	}
	switch {
	case !types.Implements(inner.t, c.Call.Signature().Results().At(0).Type().Underlying().(*types.Interface)):
		t.refuse("the operand of %w must have a type that is an error", "convert it to error")
	case !types.IsInterface(inner.t):
		return t.fallback("Wrap", t.makeInterface(inner.value, inner.t))
	}
	return t.fallback("Wrap", inner.value)
}
