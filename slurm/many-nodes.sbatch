#!/bin/bash
# One dataset on several nodes. The arguments are those of `ringfold integrate`:
#   sbatch --nodes=8 many-nodes.sbatch 'scan_*_master.h5' --poni geometry.poni -o scan.h5
#SBATCH --job-name=ringfold
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=32
#SBATCH --time=00:30:00
#SBATCH --signal=USR1@60
#SBATCH --requeue
#SBATCH --open-mode=append

# This defines `relaunch`, which resumes after a crash or a lost node.
eval "$(ringfold --reference slurm)"
relaunch srun --mpi="$(ringfold --srun-mpi)" --kill-on-bad-exit ringfold integrate --resume "$@"
