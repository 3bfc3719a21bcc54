#!/bin/bash
# Builds a range of days:  sbatch --nodes=4 backfill.sbatch WAREHOUSE FIRST LAST [OPTION...]
# OPTIONs go to `daybook run`. $DAYBOOK names the program, if it is not on the PATH.
#
# Ten minutes before the time limit SLURM sends this script SIGUSR1. daybook then publishes the day
# under way and stops, and the job requeues itself to go on from the next. If a day takes longer
# than that, ask for more notice: sbatch --signal=B:USR1@1800 ...
#SBATCH --job-name=daybook-backfill
#SBATCH --ntasks-per-node=2
#SBATCH --time=04:00:00
#SBATCH --signal=B:USR1@600
#SBATCH --requeue
#SBATCH --open-mode=append
set -eu
readonly MOST_REQUEUES=${DAYBOOK_MOST_REQUEUES:-50}

die() { echo "backfill: $*" >&2; exit 1; }

(($# >= 3)) || die "usage: sbatch backfill.sbatch WAREHOUSE FIRST LAST [OPTION...]"
[[ " ${*:4} " != *" --force "* ]] ||
    die "--force would start over at each requeue. Use day.sbatch WAREHOUSE FIRST --to LAST --force"

out_of_time=
trap 'out_of_time=yes' USR1
srun --kill-on-bad-exit --mpi=pmix "${DAYBOOK:-daybook}" --warehouse "$1" \
    run --dt "$2" --to "$3" "${@:4}" &
step=$!

# A trap cuts `wait` short. srun passes the signal on to every rank.
status=0
[[ $out_of_time ]] || wait "$step" || status=$?
if [[ $out_of_time ]]; then
    trap '' USR1
    kill -USR1 "$step" 2>/dev/null || true
    status=0
    wait "$step" || status=$?
fi

[[ $status != 0 && $out_of_time ]] || exit "$status"
((${SLURM_RESTART_COUNT:-0} < MOST_REQUEUES)) ||
    die "not done after $MOST_REQUEUES requeues. Give it a longer --time, and submit it again"
echo "backfill: near the time limit, so job $SLURM_JOB_ID is requeued" >&2
scontrol requeue "$SLURM_JOB_ID"
