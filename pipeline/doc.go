// Package pipeline fits and serves models on data as people keep it: named
// columns, text categories and labels, missing cells, and features in any units.
// The mercer command is a thin layer over it.
//
// A [Recipe] reads a file, or records in memory, into a [Problem], which can be fitted,
// cross-validated or tuned. The resulting [Model] holds its encoding and scaling, and answers
// for a raw [Record] exactly as it does for a row of a file:
//
//	problem, err := pipeline.Recipe{Solver: pipeline.SVC, Target: "species"}.Read(ctx, "penguins.csv")
//	model, err := problem.Fit(ctx)
//	answer, err := model.Predict(ctx, pipeline.Record{"island": "Dream", "body_mass_g": 3750})
//
// A column of dates becomes days since 1970. A text column becomes one indicator for each category, and a category that
// training never saw sets none of them. A missing number is filled with the
// training mean. A missing category has an indicator of its own if training had
// one, and is otherwise filled with the commonest. In cross-validation,
// each fold learns all of this from its own training rows.
//
// An error that a setting would mend names it in brackets, as a flag of the command.
// If the setting itself is wrong, the error is a [solvers.SettingError].
package pipeline
