// Command asmgen writes the assembly kernels of package vec, and their tables,
// for one instruction set. Run it with go generate in the parent folder.
//
// Each kernel is written once, against the small vocabulary of target.go, and
// comes out for AVX2 and AVX-512 in float32 and float64.
package main

import (
	"flag"
	"fmt"
	"go/format"
	"log"
	"os"
	"regexp"
	"strings"

	"github.com/mmcloughlin/avo/build"
)

var isa = flag.String("isa", "avx2", "instruction set: avx2 or avx512")

func main() {
	flag.Parse()
	build.ConstraintExpr("!noasm")
	var tables strings.Builder
	for _, size := range []int{4, 8} {
		t := newTarget(*isa, size)
		t.maps()
		t.updates()
		t.reductions()
		t.product()
		t.transposition()
		fmt.Fprintf(&tables, "\nvar %s = kernels[%s]{\n%s}\n", t.symbol(""), t.float(), t.table.String())
	}
	build.Generate()
	if err := finish(flag.Lookup("out").Value.String(), flag.Lookup("stubs").Value.String(), tables.String()); err != nil {
		log.Fatal(err)
	}
}

// avx512Register matches registers that avo may hand out but that AVX2 lacks.
var avx512Register = regexp.MustCompile(`\b([XY](1[6-9]|[23]\d)|Z\d+|K\d)\b`)

// finish checks the assembly and adds the tables to the stubs.
func finish(assembly, stubs, tables string) error {
	code, err := os.ReadFile(assembly)
	if err != nil {
		return err
	}
	if r := avx512Register.Find(code); *isa == "avx2" && r != nil {
		return fmt.Errorf("%s uses %s: a kernel keeps more than 16 vectors alive", assembly, r)
	}
	source, err := os.ReadFile(stubs)
	if err != nil {
		return err
	}
	if source, err = format.Source(append(source, tables...)); err != nil {
		return err
	}
	return os.WriteFile(stubs, source, 0o644)
}
