#!/bin/bash
# A job that may need longer than its time limit. It stops cleanly before the limit, goes back into the
# queue, and resumes. The arguments are those of `ringfold integrate`:
#   sbatch requeue.sbatch scan_master.h5 --poni geometry.poni -o scan.h5
#SBATCH --job-name=ringfold
#SBATCH --ntasks=32
#SBATCH --time=04:00:00
#SBATCH --signal=USR1@60
#SBATCH --requeue
#SBATCH --open-mode=append

# This defines `relaunch`, which resumes after a crash or a lost node.
eval "$(ringfold --reference slurm)"
relaunch --requeue srun --mpi="$(ringfold --srun-mpi)" --kill-on-bad-exit ringfold integrate --resume "$@"
