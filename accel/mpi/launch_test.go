package mpi

import "testing"

func TestLaunchers(t *testing.T) {
	for name, c := range map[string]struct {
		variables map[string]string
		want      launch
	}{
		"none":                  {nil, launch{}},
		"MPICH":                 {map[string]string{"PMI_RANK": "2", "PMI_SIZE": "4"}, launch{true, 2, 4}},
		"Open MPI within Slurm": {map[string]string{"OMPI_COMM_WORLD_RANK": "0", "OMPI_COMM_WORLD_SIZE": "8", "SLURM_STEP_NUM_TASKS": "2"}, launch{true, 0, 8}},
		"srun --mpi=pmix":       {map[string]string{"PMIX_RANK": "0", "SLURM_STEP_NUM_TASKS": "64"}, launch{true, 0, 64}},
		"PMIx alone":            {map[string]string{"PMIX_RANK": "3"}, launch{true, 3, 4}},
		"srun of separate jobs": {map[string]string{"SLURM_PROCID": "1", "SLURM_STEP_NUM_TASKS": "4"}, launch{}},
	} {
		if got := launchOf(func(name string) string { return c.variables[name] }); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
