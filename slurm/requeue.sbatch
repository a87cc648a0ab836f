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

srun --mpi=pmix --kill-on-bad-exit ringfold integrate --resume "$@"
status=$?
# 75 means interrupted and resumable. The count keeps a job that makes no headway from cycling for ever.
if ((status == 75 && ${SLURM_RESTART_COUNT:-0} < 20)); then
  # The step is still tidying up. Requeued now, it can leave a PMIx socket that stops the next launch.
  sleep 5
  scontrol requeue "$SLURM_JOB_ID"
fi
exit $status
