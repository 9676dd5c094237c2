package cli_test

import (
	"github.com/reef/reef/docs/examples/vae"
	"github.com/reef/reef/experiments/builtin"
	"github.com/reef/reef/experiments/cli"
)

// This is all of a main that adds a kind of its own to reef's commands.
func ExampleMain() {
	cli.Main(builtin.Registry(vae.Default()))
}
