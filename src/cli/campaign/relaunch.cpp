#include "cli/campaign/relaunch.hpp"

namespace ringfold::campaign {

std::string relaunch_function() {
  return R"bash(# Usage: relaunch [--requeue] LAUNCHER... ringfold ...
# Runs a command that can resume, up to three times if it crashes or fails, and returns its last exit code.
# With --requeue, a job that stops cleanly before its time limit goes back into the queue.
relaunch() {
  local restarts=${SLURM_RESTART_COUNT:-0} requeue='' signal='' launcher='' launch status woken
  local job=${SLURM_ARRAY_JOB_ID:+${SLURM_ARRAY_JOB_ID}_${SLURM_ARRAY_TASK_ID:-}}
  if [[ $1 == --requeue ]]; then requeue=yes && shift; fi
  # SLURM itself requeues a job whose node has failed, and would do so for ever.
  if ((restarts > 20)); then
    echo "ringfold: error: this job was requeued $restarts times; find the cause, and submit it again" >&2
    return 1
  fi
  trap 'signal=USR1 woken=yes; kill -USR1 "$launcher" 2>/dev/null || true' USR1
  trap 'signal=TERM woken=yes; kill -TERM "$launcher" 2>/dev/null || true' TERM

  for launch in 1 2 3; do
    "$@" &
    launcher=$! woken=yes
    while [[ $woken ]]; do
      woken='' status=0
      wait "$launcher" || status=$?
    done
    launcher=''
    # Finished, refused, finished with skipped frames, stopped, or not a command: another launch would not help.
    case $status in 0 | 2 | 3 | 75 | 126 | 127) break ;; esac
    if [[ -z $signal ]] && ((launch < 3)); then
      echo "ringfold: note: launch $launch of 3 ended with code $status; resuming" >&2
      sleep 5 || true # A step that is still tidying up can leave a PMIx socket that stops the next.
    fi
    if [[ $signal ]]; then status=75 && break; fi
  done

  trap - TERM
  [[ $signal != TERM && ${SLURM_JOB_ID:-} ]] && ((restarts < 20)) || return "$status"
  case $status in
    0 | 2 | 3 | 126 | 127) requeue='' ;;
    75) ;;
    # A node may be lost for minutes before SLURM knows it.
    *) if timeout 60 srun true </dev/null; then requeue=''; else requeue=yes; fi ;;
  esac
  if [[ $requeue ]]; then
    sleep 5
    scontrol requeue "${job:-$SLURM_JOB_ID}" || true
  fi
  return "$status"
}
)bash";
}

}  // namespace ringfold::campaign
