package data_test

import (
	"fmt"
	"log"

	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments/data"
)

func ExampleLoad() {
	c := data.DefaultConfig()
	c.Name, c.Split, c.PCA = "digits", []float64{0.8, 0.2}, data.PCA{Count: 10} // or c.Path, for a file
	set, err := data.Load(c, 1, tensor.Float32)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(set.Train.Shape(), set.Test.Shape(), set.Transform.Invert(set.Test).Shape())
	// Output: (1438, 10) (359, 10) (359, 64)
}
