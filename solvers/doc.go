// Package solvers fits kernel models: support vector machines, kernel ridge and
// logistic regression, Gaussian processes, kernel PCA and smoothing splines.
//
// A solver is a struct of settings whose Fit method returns a [Model]:
//
//	model, err := solvers.KRR{Kernel: kernels.RBF{Gamma: 0.5}, Lambda: 0.01}.Fit(ctx, x, y)
//	yhat, err := model.Predict(ctx, xTest)
//
// x is a gonum matrix with a point in each row, or any point set of package
// dataset that the kernel takes. Fit keeps nothing that the caller owns. A fit
// that stops short of its tolerance returns its model together with an error
// that wraps [ErrNotConverged].
//
// [CrossValidate] scores a solver, [Search] tunes it, and [Nested] scores the tuning.
// [TuneThreshold] and [PermutationImportance] work from held-out rows too.
// Package bayesopt, in this folder, chooses the trials of a costly experiment.
//
// [Options] choose the backend, precision, threads and memory. [Save] and [Load]
// keep a model in a file.
package solvers
