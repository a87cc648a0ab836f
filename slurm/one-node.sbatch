#!/bin/bash
# One dataset on one node. The arguments are those of `ringfold integrate`:
#   sbatch one-node.sbatch scan_master.h5 --poni geometry.poni -o scan.h5
#SBATCH --job-name=ringfold
#SBATCH --nodes=1
#SBATCH --ntasks=16
#SBATCH --time=00:30:00
#SBATCH --signal=B:USR1@60
#SBATCH --requeue
#SBATCH --open-mode=append

# This defines `relaunch`, which resumes after a crash, and passes on the signal before the time limit.
eval "$(ringfold --reference slurm)"
# ringfold pins the ranks itself: mpirun's own binding can leave the cores that SLURM gave the job.
relaunch mpirun --bind-to none ringfold integrate --resume "$@"
