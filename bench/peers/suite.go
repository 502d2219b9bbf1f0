package main

import (
	"slices"
	"strings"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/internal/tool/results"
	"github.com/mercer-go/mercer/internal/tool/workload"
	"github.com/mercer-go/mercer/kernels"
)

// The peers.
const (
	sklearn     = "scikit-learn"
	openblas    = "openblas"
	onedal      = "onedal"
	libsvm      = "libsvm"
	liblinear   = "liblinear"
	gonum       = "gonum"
	mkl         = "mkl"
	jax         = "jax"
	pytorchCPU  = "pytorch-cpu"
	gpytorchCPU = "gpytorch-cpu"
	pytorch     = "pytorch"
	gpytorch    = "gpytorch"
	mercerCPU   = "mercer-cpu" // Mercer's best CPU backend, for its GPU to run against
)

// cpuPeers are those that run by default. LIBSVM takes minutes where the others take seconds.
var cpuPeers = append([]string{sklearn, openblas, onedal, liblinear, gonum}, onMKL...)

// onMKL is the peers that run in the environment of mkl.yml.
var onMKL = []string{mkl, jax, pytorchCPU, gpytorchCPU}

// race is a workload with the libraries that Mercer runs against.
type race struct {
	label string
	workload.Spec
	generated bool          // whether its files are among those that cases.py writes
	backend   accel.Backend // if the race is for one in particular
	peers     []string
	target    target
	answers   map[string]float64 // LIBSVM's, by unit
	group     string             // of the races whose ratios are summarised together, if any
}

// target is how many times as fast as each peer but LIBSVM Mercer must be, and aims to be. An aim of 0 is none.
type target struct{ must, aim float64 }

func against(peer string, must, aim float64, label string, s workload.Spec) race {
	return race{label: label, Spec: s, peers: []string{peer}, target: target{must, aim}}
}

func (r race) and(peer string) race {
	r.peers = append(r.peers, peer)
	return r
}

func (r race) on(backend accel.Backend) race {
	r.backend = backend
	return r
}

// onCase names the files of a data set: a public one if it has a test file, and otherwise one of cases.py.
func (r race) onCase(data, test string) race {
	if r.generated = test == ""; r.generated {
		r.Data, r.Test = data, data+".t"
	} else {
		r.Data, r.Test = "libsvm/"+data, "libsvm/"+test
	}
	return r
}

type spec = workload.Spec

func suite() []race {
	return slices.Concat(denseRaces(), solverRaces(), gpuRaces(), gpuSVMRaces(), svmRaces(), linearRaces())
}

func denseRaces() []race {
	return []race{
		against(pytorchCPU, 4, 10, "gram-16", spec{Op: "gram", N: 8192, D: 16}),
		against(pytorchCPU, 3, 6, "gram-128", spec{Op: "gram", N: 8192, D: 128}),
		against(pytorchCPU, 2.2, 4.5, "gram-784", spec{Op: "gram", N: 8192, D: 784}),
		against(jax, 2.2, 4, "apply", spec{Op: "apply", N: 8192}),
		against(gpytorchCPU, 6, 15, "gp", spec{Op: "gp", N: 2048}),
		against(openblas, 1.2, 2, "cholesky-256", spec{Op: "cholesky", N: 256}).and(mkl),
		against(openblas, 1.2, 2, "cholesky-1024", spec{Op: "cholesky", N: 1024}).and(mkl),
		against(openblas, 1.2, 2, "cholesky-4096", spec{Op: "cholesky", N: 4096}).and(mkl),
		against(openblas, 1, 1.1, "cholesky-f32", spec{Op: "cholesky", N: 4096, Precision: accel.Float32}).and(mkl),
		against(gonum, 1.5, 3, "cholesky-generic", spec{Op: "cholesky", N: 4096}).on(accel.Generic),
		against(sklearn, 3, 10, "krr", spec{Op: "krr", N: 8192}),
	}
}

func solverRaces() []race {
	wide, narrow := kernels.RBF{Gamma: 0.01}, kernels.RBF{Gamma: 0.25}
	return []race{
		against(sklearn, 3, 0, "pca", spec{Op: "pca", N: 8192}),
		against(sklearn, 1.5, 4, "pca-200", spec{Op: "pca", N: 8000, Kernel: wide, Components: 200}).onCase("dense", ""),
		against(sklearn, 1.5, 4, "logistic", spec{Op: "logistic", Kernel: wide}).onCase("dense", ""),
		against(openblas, 1.5, 3, "path", spec{Op: "path", N: 4000, Kernel: narrow}).onCase("kin", "").and(mkl),
		against(sklearn, 8, 30, "search", spec{Op: "search"}).onCase("svmguide1", "svmguide1.t"),
	}
}

func gpuRaces() []race {
	const kin40k = "tables/kin40k.csv.gz"
	rbf := kernels.RBF{Gamma: 0.25}
	return []race{
		against(pytorch, 5, 10, "gpu-gram-16", spec{Op: "fill", N: 32768, D: 16}).on(accel.CUDA),
		against(pytorch, 3, 6, "gpu-gram-128", spec{Op: "fill", N: 32768, D: 128}).on(accel.CUDA),
		against(pytorch, 2, 3, "gpu-gram-784", spec{Op: "fill", N: 32768, D: 784}).on(accel.CUDA),
		against(pytorch, 0.97, 1.2, "gpu-cholesky", spec{Op: "cholesky", N: 32768}).on(accel.CUDA),
		against(pytorch, 1.1, 4, "gpu-krr", spec{Op: "krr", Data: kin40k, N: 36000, Kernel: rbf, Lambda: 0.01}).on(accel.CUDA),
		against(gpytorch, 2, 3, "gpu-gp", spec{Op: "gp", Data: kin40k, N: 16384, Kernel: rbf, Lambda: 0.01}).on(accel.CUDA),
	}
}

// gpuSVMRaces have a target for their geometric mean alone.
func gpuSVMRaces() (races []race) {
	for _, r := range svmRaces() {
		if strings.HasPrefix(r.label, "svm-") {
			r.label, r.peers, r.target, r.group = "gpu-"+r.label, []string{mercerCPU}, target{}, "SVM fits on the GPU (must 2×, aim 5×)"
			r.Test = "" // a fit has no use for it, and the GPU kit no room
			races = append(races, r.on(accel.CUDA))
		}
	}
	return races
}

// svmMemory is everyone's budget for an SVM.
const svmMemory = 2 << 30

func svmRaces() (races []race) {
	for _, row := range []struct {
		label, data, test string
		c, gamma, epsilon float64 // ε is 0 for a classifier
		objective, score  float64 // LIBSVM's: its accuracy on the test rows, or its RMSE
	}{
		{"a9a", "a9a.gz", "a9a.t.gz", 1, 1. / 123, 0, -11596.355, 0.84817},
		{"a9a-c100", "a9a.gz", "a9a.t.gz", 100, 0.5, 0, -294310.71, 0.82698},
		{"w8a", "w8a.gz", "w8a.t.gz", 64, 1. / 128, 0, -74351.755, 0.98990},
		{"ijcnn1", "ijcnn1.gz", "ijcnn1.t.bz2", 32, 2, 0, -33139.940, 0.98697},
		{"letter", "letter.scale.gz", "letter.scale.t.gz", 16, 4, 0, -22903.298, 0.97960},
		{"reuters", "reuters.gz", "reuters.t.gz", 10, 1, 0, -626.1865, 0.97151},
		{"digits", "digits", "", 10, 3e-7, 0, -6568.7471, 0.967},
		{"embed", "embed", "", 10, 1, 0, -15876.382, 0.9585},
		{"dense", "dense", "", 3, 0.01, 0, -6847.1404, 0.9734},
		{"classes", "classes", "", 10, 0.025, 0, -216468.51, 0.6504},
		{"tall", "tall", "", 1, 0.02, 0, -11706.713, 0.97252},
		{"kin", "kin", "", 10, 0.25, 0.05, -3755.9310, 0.1063215},
		{"protein", "protein", "", 10, 1, 0.1, -54990.468, 0.6187893},
	} {
		s, predicting, unit := spec{Op: "svm", C: row.c, Epsilon: row.epsilon, Kernel: kernels.RBF{Gamma: row.gamma}, Memory: svmMemory}, "predict", results.Accuracy
		if row.epsilon > 0 {
			s.Op, predicting, unit = "svr", "regress", results.RMSE
		}
		fit := against(onedal, 3, 12, "svm-"+row.label, s)
		s.Op = predicting
		predict := against(onedal, 2.5, 0, "predict-"+row.label, s)
		fit.group, predict.group = "SVM fits", "SVM predictions"
		// A prediction follows its fit, so that a peer still has the model.
		for _, r := range []race{fit, predict} {
			r.answers = map[string]float64{results.Dual: -row.objective, unit: row.score}
			races = append(races, r.onCase(row.data, row.test).and(libsvm))
		}
	}
	return races
}

// linearRaces has no answer from LIBLINEAR to compare, since that penalises the intercept.
func linearRaces() (races []race) {
	for _, files := range [][3]string{{"a9a", "a9a.gz", "a9a.t.gz"}, {"w8a", "w8a.gz", "w8a.t.gz"}, {"reuters", "reuters.gz", "reuters.t.gz"}, {"tall", "tall", ""}} {
		r := against(liblinear, 1, 3, "linear-"+files[0], spec{Op: "svm", Kernel: kernels.Linear{}, Memory: svmMemory}).onCase(files[1], files[2])
		r.group = "linear fits"
		races = append(races, r)
	}
	return races
}
