package results

// The units of a sample's metrics.
const (
	Flops       = "flop/s"
	Points      = "points/s"
	Error       = "relerr"
	Bytes       = "B/s"
	OfPeak      = "%peak"
	OfBandwidth = "%bandwidth"

	// The host's memory. The first two are those of `go test -benchmem`.
	Allocated    = "B/op"
	Objects      = "allocs/op"
	PeakResident = "peak-RSS-B"

	// A device's traffic.
	Launches    = "launches/op"
	Waits       = "waits/op"
	Allocations = "device-allocs/op"
	Uploaded    = "uploaded-B/op"
	Downloaded  = "downloaded-B/op"

	// The traffic between ranks.
	Messages      = "messages/op"
	Received      = "network-B/op"
	Communicating = "%communicating"

	// Answers. Each has the sign that makes it positive as a rule, since benchstat takes geometric means.
	Dual       = "dual"      // the maximum of an SVM's dual
	Objective  = "objective" // the minimum of a loss with its penalty
	NLL        = "nll"       // the negative log likelihood
	Accuracy   = "accuracy"
	RMSE       = "rmse"
	Eigenvalue = "eigenvalue"
)

// Exact is the relative error that is written for any smaller one. A check in
// float64 cannot tell them apart, and 0 has no place in a geometric mean or on a logarithmic axis.
const Exact = 1e-17

// unitLines tell benchstat which way is better, and which values are no measurements but
// the same in every sample. The objective at which scikit-learn stops is not.
const unitLines = "Unit " + Flops + " better=higher\n" +
	"Unit " + Points + " better=higher\n" +
	"Unit " + OfPeak + " better=higher\n" +
	"Unit " + OfBandwidth + " better=higher\n" +
	"Unit " + Error + " better=lower\n" +
	"Unit " + PeakResident + " better=lower\n" +
	"Unit " + Dual + " better=higher assume=exact\n" +
	"Unit " + Objective + " better=lower\n" +
	"Unit " + NLL + " better=lower assume=exact\n" +
	"Unit " + Accuracy + " better=higher assume=exact\n" +
	"Unit " + RMSE + " better=lower assume=exact\n" +
	"Unit " + Eigenvalue + " assume=exact\n"
