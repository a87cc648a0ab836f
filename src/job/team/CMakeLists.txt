ringfold_layer(USES io/results)
target_compile_definitions(ringfold_job_team PRIVATE RINGFOLD_SRUN_MPI="${srun_mpi}")
