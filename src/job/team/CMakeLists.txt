ringfold_layer(USES io/results)
target_compile_definitions(ringfold_job PRIVATE RINGFOLD_SRUN_MPI="${srun_mpi}")
