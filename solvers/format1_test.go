package solvers_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"flag"
	"hash/crc32"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

var addGolden = flag.Bool("add-golden", false, "write the model files that testdata/format1 lacks; those it has are never replaced")

const goldenFolder = "testdata/format1"

// everyKernel has an input for each family of kernels that everyInput lacks.
var everyKernel = []anyInput{
	{"linear", kernels.Linear{}, denseInput(3)},
	{"polynomial", kernels.Polynomial{Degree: 2, Gamma: 0.5, Offset: 1}, denseInput(3)},
	{"sigmoid", kernels.Sigmoid{Gamma: 0.1, Offset: -0.2}, denseInput(3)},
	{"laplacian", kernels.Laplacian{Gamma: 0.7}, denseInput(3)},
	{"length-scales", kernels.RBF{LengthScales: []float64{0.5, 1, 3}}, denseInput(3)},
	{"matern", kernels.Matern{Nu: 2.5, LengthScale: 0.8}, denseInput(3)},
	{"rational-quadratic", kernels.RationalQuadratic{Alpha: 1.5, LengthScale: 0.8}, denseInput(3)},
	{"periodic", kernels.Periodic{Period: 2.5, LengthScale: 1.2}, denseInput(3)},
	{"spline", kernels.Spline{}, denseInput(3)},
	{"algebra", kernels.Sum{kernels.Constant{Value: 2}, kernels.Scaled{Scale: 3, Kernel: kernels.Product{kernels.Linear{}, kernels.RBF{Gamma: 0.3}}}}, denseInput(3)},
	{"intersection", kernels.Intersection{}, denseInput(3)},
	{"chi-squared", kernels.ChiSquared{Gamma: 0.6}, denseInput(3)},
	{"additive-chi-squared", kernels.AdditiveChiSquared{}, denseInput(3)},
	{"hellinger", kernels.Hellinger{}, denseInput(3)},
	{"pyramid", kernels.Pyramid{Levels: 2, Bins: 4}, denseInput(16)},
	{"gap-weighted", kernels.GapWeighted{Length: 2, Lambda: 0.7}, stringInput},
	{"weighted-degree", kernels.WeightedDegree{Degree: 3}, stringInput},
	{"shortest-path", kernels.ShortestPath{}, graphInput},
}

// goldenCases visits every solver on one input, and one solver on every input and kernel.
func goldenCases(yield func(anySolver, anyInput) bool) {
	for s, in := range everyCase {
		if (in.name == denseKind.name || in.name == lineKind.name) && !yield(s, in) {
			return
		}
	}
	svr := everySolver[slices.IndexFunc(everySolver, func(s anySolver) bool { return s.name == "svr" })]
	for _, in := range slices.Concat(everyInput[1:], everyKernel) {
		if !yield(svr, in) {
			return
		}
	}
}

// TestFormat1 opens files that were written when the format was fixed, and
// compares their answers with those that the models gave before they were saved.
func TestFormat1(t *testing.T) {
	var names []string
	for s, in := range goldenCases {
		base := filepath.Join(goldenFolder, s.name+"_"+in.name)
		names = append(names, base+".model")
		t.Run(filepath.Base(base), func(t *testing.T) {
			if _, err := os.Stat(base + ".model"); *addGolden && errors.Is(err, fs.ErrNotExist) {
				c := fitCase(t, s, in)
				text, err := json.Marshal(c.answers)
				if err = errors.Join(err, solvers.Save(base+".model", c.model), os.WriteFile(base+".json", append(text, '\n'), 0o666)); err != nil {
					t.Fatal(err)
				}
			}
			m, err := solvers.Load(base+".model", colourKernel)
			if err != nil {
				t.Fatal(err)
			}
			c := fittedCase{anyInput: in}
			text, err := os.ReadFile(base + ".json")
			if err = errors.Join(err, json.Unmarshal(text, &c.answers)); err != nil {
				t.Fatal(err)
			}
			c.wantAnswers(t, "the file", m, 1e-9)
		})
	}
	if files, _ := filepath.Glob(filepath.Join(goldenFolder, "*.model")); !slices.Equal(files, slices.Sorted(slices.Values(names))) {
		t.Errorf("the folder holds %v, and the cases are %v", files, names)
	}
}

// useIfRead gives body a right checksum. Whatever model it then holds must
// answer or refuse every kind of points, and be saved again, without a panic.
func useIfRead(t *testing.T, body []byte) {
	file := binary.LittleEndian.AppendUint32(slices.Clip(body), crc32.Checksum(body, crc32.MakeTable(crc32.Castagnoli)))
	m, err := solvers.Read(bytes.NewReader(file), colourKernel)
	if err != nil {
		return
	}
	for _, in := range append(slices.Clip(everyInput), lineKind) {
		_, _ = allAnswers(t.Context(), m, in.queries())
	}
	_, _ = solvers.Norms(t.Context(), m)
	if err := solvers.Write(io.Discard, m); err != nil {
		t.Errorf("a model that was read cannot be written: %v", err)
	}
}

// wrongSections yields body with one section's payload emptied, cut, or given a wrong first value.
func wrongSections(body []byte, yield func([]byte)) {
	const fileHeader, sectionHeader = 16, 10
	wrongValues := map[byte][]uint64{
		'l': {math.MaxUint64, 0, 2, 1 << 24, 1 << 31, 1 << 62},
		'd': {0, math.Float64bits(-1), math.Float64bits(math.MaxFloat64), math.Float64bits(math.NaN())},
	}
	for at := fileHeader; at < len(body); {
		start := at + sectionHeader + int(body[at+1])
		end := start + int(binary.LittleEndian.Uint64(body[at+2:]))
		with := func(payload []byte) {
			changed := slices.Concat(body[:start], payload, body[end:])
			binary.LittleEndian.PutUint64(changed[at+2:], uint64(len(payload)))
			yield(changed)
		}
		with(nil)
		if end-start >= 8 {
			with(body[start+8 : end])
			for _, v := range wrongValues[body[at]] {
				with(append(binary.LittleEndian.AppendUint64(nil, v), body[start+8:end]...))
			}
		}
		at = end
	}
}

func TestWrongSectionsUnderARightChecksum(t *testing.T) {
	for s, in := range goldenCases {
		if slices.ContainsFunc(everyKernel, func(k anyInput) bool { return k.name == in.name }) {
			continue // its sections are those of another case
		}
		t.Run(s.name+"_"+in.name, func(t *testing.T) {
			file := must(os.ReadFile(filepath.Join(goldenFolder, s.name+"_"+in.name+".model")))(t)
			wrongSections(file[:len(file)-crc32.Size], func(body []byte) { useIfRead(t, body) })
		})
	}
}

func FuzzRead(f *testing.F) {
	paths, _ := filepath.Glob(filepath.Join(goldenFolder, "*.model"))
	for _, path := range paths {
		file, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(file[:len(file)-crc32.Size])
	}
	f.Fuzz(useIfRead)
}
