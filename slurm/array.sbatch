#!/bin/bash
# One array task for each line of a list of inputs. Input NAME.h5 gives FOLDER/NAME_azint.h5:
#   sbatch --array=1-40 array.sbatch LIST FOLDER --poni geometry.poni
#SBATCH --job-name=ringfold
#SBATCH --nodes=1
#SBATCH --ntasks=8
#SBATCH --time=00:30:00
#SBATCH --signal=USR1@60
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

list=$1 folder=$2
shift 2
input=$(sed -n "${SLURM_ARRAY_TASK_ID:?submit this with --array}{s/\r$//;p}" "$list")
name=$(basename -- "${input:?is empty: the list has no such line}")
mkdir -p -- "$folder"
# This defines `relaunch`, which resumes after a crash or a lost node.
eval "$(ringfold --reference slurm)"
relaunch srun --mpi="$(ringfold --srun-mpi)" --kill-on-bad-exit \
  ringfold integrate --resume -o "$folder/${name%.*}_azint.h5" "$@" -- "$input"
