package graph_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// notDrawn gives the reason for each operation that is no value of a random graph.
var notDrawn = map[string]string{
	"Gradients": "a draft of order 1 or 2 ends in it",
	"JVP":       "a draft that is forward ends in it",
	"Normal":    "noise is an input that the Function fills",
	"Uniform":   "noise is an input that the Function fills",
	"Dropout":   "it is Mul, Scale and Less on noise",
	"Assigned":  "it returns a node that has been built already",
}

// exportedOperations lists the functions and methods of package graph that return nodes.
func exportedOperations(t *testing.T) (names []string) {
	paths, err := filepath.Glob("*.go")
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for _, declaration := range file.Decls {
			if f, ok := declaration.(*ast.FuncDecl); ok && f.Name.IsExported() && returnsNodes(f) {
				names = append(names, qualifiedName(f))
			}
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return !ast.IsExported(name) })
}

func returnsNodes(f *ast.FuncDecl) bool {
	return f.Type.Results != nil && slices.ContainsFunc(f.Type.Results.List, func(result *ast.Field) bool {
		return strings.HasSuffix(types.ExprString(result.Type), "*Node")
	})
}

func qualifiedName(f *ast.FuncDecl) string {
	if f.Recv == nil {
		return f.Name.Name
	}
	return strings.TrimPrefix(types.ExprString(f.Recv.List[0].Type), "*") + "." + f.Name.Name
}

func TestRandomGraphsReachEveryOperation(t *testing.T) {
	operations := exportedOperations(t)
	for name := range notDrawn {
		if !slices.Contains(operations, name) {
			t.Errorf("%s is no operation; remove it from notDrawn", name)
		}
	}
	missing := slices.DeleteFunc(operations, func(name string) bool { return notDrawn[name] != "" })
	for seed := uint64(0); seed < defaultGraphs && len(missing) > 0; seed++ {
		d := newDraft(seed)
		if d.order == 2 {
			missing = slices.DeleteFunc(missing, func(name string) bool { return len(d.named(name)) > 0 })
		}
	}
	if len(missing) > 0 {
		t.Errorf("no default graph takes two derivatives of %v; add a growth for each", missing)
	}
}
