package cli_test

import (
	"bytes"
	"errors"
	"flag"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/reef/reef/docs/examples/centroids"
	"github.com/reef/reef/docs/examples/classifier"
	"github.com/reef/reef/docs/examples/gan"
	"github.com/reef/reef/docs/examples/vae"
	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/builtin"
	"github.com/reef/reef/experiments/cli"
)

var update = flag.Bool("update", false, "rewrite docs/keys.md, and add to testdata/released.list")

// TestMain puts two commands on the PATH: reef, and reef with kinds from outside.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"reef":     func() { cli.Main(builtin.Registry()) },
		"extended": func() { cli.Main(append(extended(), careless{})) },
	})
}

func extended() experiments.Registry {
	return builtin.Registry(staged{}, vae.Default(), gan.Default(), classifier.Config{Channels: 4}, centroids.Config{Spread: 1})
}

func exitStatus(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	} else if err != nil {
		return -1
	}
	return 0
}

func TestScripts(t *testing.T) {
	oneThread := func(env *testscript.Env) error { // the scripts run side by side, and the tests of resuming vary the threads
		env.Setenv("GOMAXPROCS", "1")
		return nil
	}
	testscript.Run(t, testscript.Params{Dir: "testdata", Setup: oneThread, Cmds: map[string]func(*testscript.TestScript, bool, []string){
		// exits STATUS COMMAND… runs a command that must end with that status.
		"exits": func(ts *testscript.TestScript, _ bool, args []string) {
			if got := exitStatus(ts.Exec(args[1], args[2:]...)); strconv.Itoa(got) != args[0] {
				ts.Fatalf("exit status %d, want %s", got, args[0])
			}
		},
		// replace FILE OLD NEW edits a file.
		"replace": func(ts *testscript.TestScript, _ bool, args []string) {
			ts.Check(os.WriteFile(ts.MkAbs(args[0]), bytes.Replace([]byte(ts.ReadFile(args[0])), []byte(args[1]), []byte(args[2]), 1), 0o666))
		},
		// halve FILE cuts a file short.
		"halve": func(ts *testscript.TestScript, _ bool, args []string) {
			ts.Check(os.Truncate(ts.MkAbs(args[0]), int64(len(ts.ReadFile(args[0]))/2)))
		},
	}})
}
