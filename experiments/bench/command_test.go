package bench

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/internal/disk"
)

func do(b *testing.B, args ...string) *os.ProcessState {
	c := exec.Command(args[0], args[1:]...)
	if out, err := c.CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	return c.ProcessState
}

// command builds reef, and returns its path.
func command(b *testing.B) string {
	reef := filepath.Join(b.TempDir(), "reef")
	do(b, "go", "build", "-o", reef, "../../cmd/reef")
	return reef
}

// experiment writes a file with the given text and, unless write is nil, a data file beside it.
func experiment(b *testing.B, text, data string, write func(io.Writer) error) string {
	file := filepath.Join(b.TempDir(), "e.toml")
	err := disk.WriteBytes(file, []byte(text))
	if err == nil && write != nil {
		err = disk.Write(filepath.Join(filepath.Dir(file), data), write)
	}
	if err != nil {
		b.Fatal(err)
	}
	return file
}

// train runs a command that ends in reef's arguments, and returns its process and the run's summary.
func train(b *testing.B, args ...string) (*os.ProcessState, experiments.Summary) {
	dir := b.TempDir()
	process := do(b, append(args, "--out", dir)...)
	var summary experiments.Summary
	text, err := os.ReadFile(filepath.Join(dir, "summary.json"))
	if err == nil {
		err = json.Unmarshal(text, &summary)
	}
	if err != nil {
		b.Fatal(err)
	}
	return process, summary
}
