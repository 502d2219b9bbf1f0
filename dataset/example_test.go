package dataset_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/dataset"
)

func ExampleRead() {
	data, err := dataset.Read(context.Background(), "../examples/data/flowers.csv")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(data.Len(), "rows of", data.Names())
	x, err := data.Matrix([]int{0, 1})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("the first point:", x.RawRowView(0))
	// Output:
	// 300 rows of [petal_mm stem_cm soil bloom_days variety]
	// the first point: [40.6 68.6]
}

func ExampleReadOptions_Read() {
	file := "Harvest of 2024\n\nweight;variety\n1,5;Cox\n;Gala\n2,25;Cox\n"
	data, err := dataset.ReadOptions{Input: strings.NewReader(file)}.Read(context.Background(), "apples.csv")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(data.Names())
	fmt.Println(data.Numbers(0))
	fmt.Println(data.Text(1))
	// Output:
	// [weight variety]
	// [1.5 NaN 2.25] <nil>
	// [Cox Gala Cox] <nil>
}

func ExampleReadOptions_Stream() {
	options := dataset.ReadOptions{Input: strings.NewReader(">exon\nacgt\n>intron\nGTAAG\n")}
	for batch, err := range options.Stream(context.Background(), "genes.fasta") {
		if err != nil {
			log.Fatal(err)
		}
		labels, err := batch.Text(0)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(batch.Format, batch.Len(), labels)
	}
	// Output: fasta 2 [exon intron]
}

func ExampleData_XLabels() {
	file := "+1 1:0.5 3:2\n-1 2:1\n"
	data, err := dataset.ReadOptions{Input: strings.NewReader(file)}.Read(context.Background(), "train")
	if err != nil {
		log.Fatal(err)
	}
	x, labels, err := data.XLabels()
	if err != nil {
		log.Fatal(err)
	}
	n, d := x.Dims()
	fmt.Println(n, "points of", d, "features, labelled", labels)
	// Output: 2 points of 3 features, labelled [1 -1]
}

func ExampleSparse() {
	x, err := dataset.Sparse([]dataset.SparseVector{
		{Index: []int{3, 0}, Value: []float64{7, 5}},
		{Index: []int{1}, Value: []float64{2}},
	})
	if err != nil {
		log.Fatal(err)
	}
	m, err := dataset.Dense(x)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(mat.Formatted(m))
	// Output:
	// ⎡5  0  0  7⎤
	// ⎣0  2  0  0⎦
}

func ExampleRangeScaling() {
	train := mat.NewDense(3, 2, []float64{0, 100, 5, 300, 10, 200})
	scaling, err := dataset.RangeScaling(train)
	if err != nil {
		log.Fatal(err)
	}
	test, err := scaling.Apply(mat.NewDense(1, 2, []float64{7.5, 400}))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(test.RawRowView(0))
	// Output: [0.5 2]
}

func ExampleSubset() {
	x, err := dataset.Subset(mat.NewDense(3, 1, []float64{10, 20, 30}), []int{2, 0})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(mat.Col(nil, 0, x.(mat.Matrix)))
	// Output: [30 10]
}
