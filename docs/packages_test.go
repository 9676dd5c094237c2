package docs_test

import (
	"go/doc"
	"go/parser"
	"go/token"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/reef/reef/"

// dependencies maps each package of the module to all that it imports, directly or not.
func dependencies(t *testing.T) map[string][]string {
	t.Helper()
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "../...").Output()
	if err != nil {
		t.Fatal(err)
	}
	all := map[string][]string{}
	for line := range strings.Lines(strings.ReplaceAll(string(out), module, "")) {
		paths := strings.Fields(line)
		all[paths[0]] = paths[1:]
	}
	return all
}

// The rules are those of architecture.md. A pattern also stands for all below it.
func TestImportsRunOneWay(t *testing.T) {
	const engine = `gorgonia.org/gorgonia|internal/(op|stock)|graph|layers|losses|experiments`
	all := dependencies(t)
	for _, rule := range []struct{ packages, never string }{
		{`internal/(vec|parallel)`, `gorgonia.org|riemann|selection|` + engine},
		{`riemann`, `selection|` + engine},
		{`selection`, `riemann|` + engine},
		{`internal`, `graph|layers|losses|riemann|selection|experiments`},
		{`internal/(ir|passes)`, `gorgonia.org`},
		{`graph`, `layers|losses|experiments`},
		{`graph|layers|losses`, `internal/mpi|github.com/ebitengine/purego|runtime/cgo|net$|os/user`}, // each would link the C library
		{`layers|losses`, `experiments`},
		{`experiments/(batch|data|report|internal)`, `experiments$|experiments/cli|internal/mpi`},
		{`experiments/(batch|report)`, `experiments|layers|losses|internal/ranks`},
		{`experiments/data/internal/format`, `experiments/(data$|batch)|graph|layers|internal/ranks`},
		{`experiments/data`, `experiments/(internal|report)`},
		{`experiments/internal/(store|history|sweep)`, `experiments/(batch|data|internal/(metric|figure))|graph|layers|riemann|selection|internal/ranks`},
		{`experiments/internal/store`, `experiments/internal/(history|sweep)`},
		{`experiments/internal/metric`, `experiments/(data|report|internal)`},
		{`experiments/internal/figure`, `experiments/internal`},
		{`internal/ranks`, `internal/mpi`},
		{`experiments$|experiments/(cli|data|report|batch|internal)`, `experiments/(gmm|gmmn|autoencoder|glow|mdn|flowmatch|builtin)`},
		{`cmd|experiments|graph|internal|layers|losses|riemann|selection`, `docs`},
	} {
		within := func(pattern string) func(string) bool {
			return regexp.MustCompile(`^(` + pattern + `)(/|$)`).MatchString
		}
		covered := 0
		for path, imports := range all {
			if !within(rule.packages)(path) {
				continue
			}
			covered++
			// The standard library has folders named internal too, but none of these.
			if i := slices.IndexFunc(imports, within(rule.never)); i >= 0 {
				t.Errorf("%s depends on %s", path, imports[i])
			}
		}
		if covered == 0 {
			t.Errorf("no package matches %s", rule.packages)
		}
	}
	for path := range all {
		if !regexp.MustCompile(`^(cmd/reef$|(docs|experiments|graph|internal|layers|losses|riemann|selection)(/|$))`).MatchString(path) {
			t.Errorf("%s is outside the layout", path)
		}
	}
}

func TestEveryPublicPackageHasACommentAndAnExample(t *testing.T) {
	for path := range dependencies(t) {
		if regexp.MustCompile(`^(cmd|docs|experiments/bench)|(^|/)internal/`).MatchString(path) {
			continue
		}
		commented, examples := false, 0
		for name, source := range contents(t, filepath.Join("..", path, "*.go")) {
			file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.ParseComments)
			if err != nil {
				t.Fatal(err)
			}
			commented = commented || strings.HasPrefix(file.Doc.Text(), "Package "+filepath.Base(path)+" ")
			for _, e := range doc.Examples(file) {
				if e.Output != "" || path == "experiments/cli" { // whose Main exits
					examples++
				}
			}
		}
		if !commented || examples == 0 {
			t.Errorf("%s: package comment %v, examples that run %d", path, commented, examples)
		}
	}
}
