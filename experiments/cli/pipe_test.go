package cli_test

import (
	"bufio"
	"context"
	"io"
	"math"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestScoreAnswersEachRowWhileThePipeIsOpen(t *testing.T) {
	ctx, stop := context.WithTimeout(t.Context(), 5*time.Minute) // ends a command that waits for ever
	defer stop()
	reef := func(args ...string) *exec.Cmd { return exec.CommandContext(ctx, "reef", args...) }
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(t.TempDir())
	must(os.WriteFile("e.toml", []byte("data.path = 'rows.csv'\nmodel = { kind = 'gmm', components = 1 }"), 0o666))
	must(os.WriteFile("rows.csv", []byte("a,b\n1.5,2\n3,5\n4,1\n"+strings.Repeat("2,2\n3,1\n1,4\n", 9)), 0o666))
	must(reef("run", "e.toml", "--out", "run").Run())
	whole, err := reef("score", "run", "rows.csv").Output()
	must(err)
	density := func(line string) float64 {
		v, err := strconv.ParseFloat(strings.Split(line, ",")[0], 64)
		must(err)
		return v
	}

	for name, writes := range map[string][]string{
		"a header":          {"a,b\n1.5,2\n", "3,5\n", "4,1\n"},
		"no header":         {"1.5,2\n", "3,5\n", "4,1\n"},
		"lines cut in two":  {"# note\nb;a\r\n2;1,5\r\n5;", "3\r\n1", ";4\r\n"},
		"spaces and a mark": {"\ufeffa b\n1.5 2\n", "3\t5\n", "4  1\n"},
		"an index":          {",a,b\n0,1.5,2\n", "1,3,5\n", "2,4,1\n"},
	} {
		score := reef("score", "run", "-")
		rows, err := score.StdinPipe()
		must(err)
		printed, err := score.StdoutPipe()
		must(err)
		must(score.Start())
		answers := bufio.NewScanner(printed)
		for i, text := range writes {
			_, err := io.WriteString(rows, text)
			must(err)
			if i == 0 && !answers.Scan() || !answers.Scan() {
				t.Fatalf("%s: row %d got no answer", name, i)
			}
			got, want := density(answers.Text()), density(strings.Split(string(whole), "\n")[1+i])
			if math.Abs(got-want) > 1e-5 {
				t.Errorf("%s: row %d scores %v, and in a file %v", name, i, got, want)
			}
		}
		must(rows.Close())
		if answers.Scan() {
			t.Errorf("%s: %q answers no row", name, answers.Text())
		}
		must(score.Wait())
	}
}
