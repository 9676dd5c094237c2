// Command reef trains and uses generative models. See "reef help".
package main

import (
	"github.com/reef/reef/experiments/builtin"
	"github.com/reef/reef/experiments/cli"
)

func main() { cli.Main(builtin.Registry()) }
