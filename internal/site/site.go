// Package site records the line of a user's program that built something, for errors and profiles.
package site

import (
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/reef/reef/internal/memory"
)

// A Site is where a node was built.
type Site struct {
	stack []uintptr
	// Gradient says that the node is part of the gradient of what was built there.
	Gradient bool
}

// Here returns the current call stack.
func Here() Site {
	var stack [48]uintptr
	return Site{stack: slices.Clone(stack[:runtime.Callers(2, stack[:])])}
}

// Recover turns a panic into an error that names the user's line. A memory.Shortage becomes the error unchanged. The
// call must be deferred.
func Recover(err *error) {
	cause := recover()
	if shortage, ok := cause.(memory.Shortage); ok {
		*err = shortage
	} else if cause != nil {
		*err = Here().Wrap(fmt.Errorf("panic: %v", cause))
	}
}

const module = "github.com/reef/reef/"

var libraries = []string{"runtime.", "gorgonia.org/", module + "internal/", module + "graph.", module + "layers", module + "losses."}

// String gives the innermost line outside the libraries, and the function called there: "model.go:12: graph.Log".
func (s Site) String() string {
	frames, called := runtime.CallersFrames(s.stack), ""
	for more := len(s.stack) > 0; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if !inLibrary(frame) {
			if s.Gradient {
				called = strings.Replace(called, ": ", ": the gradient of ", 1)
			}
			return fmt.Sprintf("%s:%d%s", path.Base(frame.File), frame.Line, called)
		}
		called = ""
		name := path.Base(frame.Function)
		if strings.HasPrefix(frame.Function, module) && !strings.Contains(frame.Function, "/internal/") {
			called = ": " + strings.NewReplacer("(*", "", ")", "").Replace(name)
		}
	}
	return ""
}

// Wrap prefixes err with the site, if it is known.
func (s Site) Wrap(err error) error {
	place := s.String()
	if place != "" {
		return fmt.Errorf("%s: %w", place, err)
	}
	return err
}

func inLibrary(frame runtime.Frame) bool {
	for _, prefix := range libraries {
		if strings.HasPrefix(frame.Function, prefix) {
			return !strings.HasSuffix(frame.File, "_test.go")
		}
	}
	return false
}
