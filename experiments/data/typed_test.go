package data

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments/batch"
	"github.com/reef/reef/experiments/data/internal/formattest"
	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/settings"
)

const pets = "kind,age,kilos,coat\ncat,3,4.25,None\ndog,?,30.5,long\ncat,12,3.1,?\n=owl,1,0.4,long\ndog,7,?,short\n"

func petsConfig(t *testing.T, gaps Gaps) Config {
	c := DefaultConfig()
	c.Path, c.Gaps, c.Categories = formattest.Save(t, "pets.csv", pets), gaps, []Column{ColumnAt(0), ColumnNamed("coat")}
	return c
}

func asCSV(s Schema, rows *tensor.Dense) string {
	var text strings.Builder
	must(0, s.CSVWriter(&text)(rows, nil))
	return text.String()
}

func TestATableComesBackInItsOwnTerms(t *testing.T) {
	safe := strings.Replace(pets, "=owl", "'=owl", 1)
	for gaps, want := range map[Gaps]string{
		MarkGaps: safe,
		FillGaps: strings.NewReplacer("dog,?", "dog,7", "3.1,?", "3.1,long", "7,?", "7,4.25").Replace(safe),
		DropGaps: "kind,age,kilos,coat\ncat,3,4.25,None\n'=owl,1,0.4,long\n",
	} {
		for i := range 32 {
			c := petsConfig(t, gaps)
			c.Quantile, c.Scale, c.Stream = i&1 != 0, i&2 != 0, i&4 != 0
			c.Levels = i & 16 // enough for the ages
			if i&8 != 0 {
				c.Encode = "ranks"
			}
			set := must(Load(c, 1, tensor.Float32))
			stored := must(RestoreTransform(set.Schema, set.Transform.Tensors()))
			formula := must(graph.MapRows(graph.Options{}, nil, dense.As(tensor.Float64, set.Train), stored.InvertNode))
			for _, rows := range []*tensor.Dense{stored.Invert(set.Train), formula} {
				if got := asCSV(set.Schema, rows); got != want {
					t.Errorf("%s, case %d: got\n%swant\n%s", gaps, i, got, want)
				}
			}
			if c.Quantile || c.Encode == "ranks" {
				continue
			}
			again := must(graph.MapRows(graph.Options{}, nil, stored.Invert(set.Train), stored.ApplyNode))
			if !floats.EqualApprox(again.Float64s(), dense.Float64s(set.Train), 1e-6) {
				t.Errorf("%s, case %d: the formula gives %v, want %v", gaps, i, again, set.Train)
			}
		}
	}
}

func TestKeptGapsReachEveryBatch(t *testing.T) {
	// age, kilos, and then kind and coat, one-hot.
	want := []float64{0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0}
	for _, stream := range []bool{false, true} {
		c := petsConfig(t, KeepGaps)
		c.Stream, c.TestPath = stream, c.Path
		set := must(Load(c, 1, tensor.Float64))
		var got []float64
		must(0, set.Source().Pass(2, func(block batch.Batch, _ []float64) error {
			got = append(got, block[batch.Gaps].Float64s()...)
			return nil
		}))
		_, test := set.HeldOut()
		if !slices.Equal(got, want) || !slices.Equal(test[batch.Gaps].Float64s(), want) {
			t.Errorf("streamed %v: got %v and %v", stream, got, test[batch.Gaps])
		}
		if !slices.Equal(set.Transform.Categories(), []int{3, 3}) || !slices.Equal(set.Transform.Steps()[:3], []float64{1, 0.01, 0}) {
			t.Errorf("got the blocks %v and the steps %v", set.Transform.Categories(), set.Transform.Steps())
		}
	}
}

func TestNormalScoresOfASpikeAreNormalAndComeBack(t *testing.T) {
	rng, c := rand.New(rand.NewPCG(1, 2)), DefaultConfig()
	c.Tensor, c.Quantile = dense.Generate(tensor.Float64, func() float64 { return math.Round(math.Exp(6 * rng.NormFloat64())) }, 4000, 6), true
	set := must(Load(c, 1, tensor.Float64))
	mean, deviation := stat.MeanStdDev(mat.Col(nil, 0, dense.Mat(set.Train)), nil)
	if math.Abs(mean) > 0.03 || math.Abs(deviation-1) > 0.03 {
		t.Errorf("the scores have the mean %v and the deviation %v", mean, deviation)
	}
	zeros := func(x *tensor.Dense) float64 {
		return float64(floats.Count(func(v float64) bool { return v == 0 }, x.Float64s())) / float64(x.Size())
	}
	samples := set.Transform.Invert(dense.Generate(tensor.Float64, rng.NormFloat64, 4000, 6))
	if math.Abs(zeros(samples)-zeros(c.Tensor)) > 0.015 || floats.Min(samples.Float64s()) < 0 {
		t.Errorf("%v of the samples are 0, and %v of the data", zeros(samples), zeros(c.Tensor))
	}
	outliers := must(set.Transform.Apply(dense.Wrap(slices.Repeat([]float64{1e15, -1e12}, 3), 1, 6), tensor.Float64)).Float64s()
	if low, high := dense.Range(set.Train); outliers[0] <= high || outliers[1] >= low {
		t.Errorf("outliers get the scores %v, within %v to %v", outliers, low, high)
	}
}

func TestGapsInEachSortOfFile(t *testing.T) {
	type row struct {
		A *float64
		B *string
	}
	var columns, array bytes.Buffer
	must(0, parquet.Write(&columns, []row{{new(1.5), nil}, {nil, new("7")}, {new(2.0), new("10")}}))
	must(0, WriteNPY(&array, dense.From(tensor.Float32, []float64{1.5, math.NaN(), math.NaN(), 7, 2, 10}, 3, 2)))
	for name, contents := range map[string]string{
		"t.parquet": columns.String(), "t.npy": array.String(),
		"first.csv": "1.5,\n,7\n2,10\n", "comma.csv": "a;b\n1,5;\n;7\n2;10\n", "coded.csv": "a,b\n1.5,-999\n-999.0,7\n2,10\n",
	} {
		c := DefaultConfig()
		c.Path, c.Gaps, c.Categories, c.Missing = formattest.Save(t, name, contents), MarkGaps, []Column{ColumnAt(1)}, []string{"-999"}
		set, err := Load(c, 1, tensor.Float64)
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		got := fmt.Sprint(set.Transform.Invert(set.Train).Float64s(), set.Fields[1].Categories, set.Fields[0].Decimals)
		if got != "[1.5 NaN NaN 0 2 1] [7 10] 1" {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestExamineSortsTheColumns(t *testing.T) {
	table := func(header string, line func(i int) string) string {
		for i := range 30 {
			header += "\n" + line(i)
		}
		return strings.TrimSpace(header)
	}
	colour := func(i int) string { return []string{"red", "green", "blue"}[i*i%5%3] }
	for want, contents := range map[string]string{
		`"" ["row", "customer_id", "day", "note", "spare"] ["n"] ["colour", "size"]`: table("row,customer_id,day,colour,x,n,note,spare,size", func(i int) string {
			return fmt.Sprintf("%d,%d,2020-01-0%d,%s,%d.5,%d,about %d,,%c", i+1, i*i%97, 1+i%3, colour(i), i, i%4, i, "SML"[i%3])
		}),
		`1 [] [] []`:                table("", func(i int) string { return fmt.Sprintf("%d.5,%s", i, colour(i)) }),
		`"" [] [] ["hair", "eyes"]`: table("hair,eyes", func(i int) string { return colour(i) + "," + colour(i+1) }),
		`"" [] ["paid"] ["colour"]`: table("x,colour,paid", func(i int) string { return fmt.Sprintf("NA,%s,%d", colour(i), i%2) }) + "\n0.5,red,1",
		`"" [] [] ["only"]`:         table("only", colour),
	} {
		c := DefaultConfig()
		c.Path = formattest.Save(t, "t.csv", contents)
		c, _, err := Examine(c)
		got := fmt.Sprint(settings.Literal(c.Label), " ", settings.Literal(c.Ignore), " ", settings.Literal(c.Whole), " ", settings.Literal(c.Categories))
		if err != nil || got != want {
			t.Errorf("got %s and %v, want %s", got, err, want)
		}
	}
}

func TestEveryProblemIsReportedAtOnce(t *testing.T) {
	c := DefaultConfig()
	c.Path, c.Whole = formattest.Save(t, "t.csv", "a,b,c\n1,2,3\n4,five,6\n7,8,9.5\nabout 2,1,1\n"), []Column{ColumnNamed("c")}
	_, _, examined := Examine(c)
	_, loaded := Load(c, 1, tensor.Float64)
	for _, want := range []string{`line 5, column "a"`, `line 3, column "b": "five" is not a number`, `line 4, column "c": 9.5 is not a whole number`} {
		if !strings.Contains(fmt.Sprint(examined), want) || !strings.Contains(fmt.Sprint(loaded), want) {
			t.Errorf("got %v and %v, want %s", examined, loaded, want)
		}
	}
}
