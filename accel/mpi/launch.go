package mpi

import (
	"cmp"
	"strconv"
)

// launch is what a launcher's variables say of this process, before any library is asked.
type launch struct {
	managed     bool // whether an MPI launcher started it
	rank, ranks int  // ranks is 0 where the variables do not say
}

// launchOf reads the variables of Open MPI and of the two process-manager interfaces, which MPICH, its relatives and
// Slurm use. Slurm's own count is no sign by itself, since srun also starts tasks that have nothing to do with each other.
func launchOf(variable func(string) string) launch {
	rank, err := strconv.Atoi(cmp.Or(variable("OMPI_COMM_WORLD_RANK"), variable("PMI_RANK"), variable("PMIX_RANK"), variable("PMI_ID")))
	if err != nil {
		return launch{}
	}
	ranks, _ := strconv.Atoi(cmp.Or(variable("OMPI_COMM_WORLD_SIZE"), variable("PMI_SIZE"), variable("SLURM_STEP_NUM_TASKS")))
	if rank > 0 {
		ranks = max(ranks, rank+1)
	}
	return launch{true, rank, ranks}
}
