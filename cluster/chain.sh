#!/bin/bash
# Submits three jobs for one day: load, run and export. Each starts only if the one before it
# succeeded, and is cancelled otherwise. Prints their ids, one a line.
#
#   chain.sh WAREHOUSE DAY LOGS OUT [SBATCH OPTION...]
#   chain.sh /shared/warehouse 2022-11-08 /shared/logs/2022-11-08 /shared/events.csv --nodes=4
#
# OUT ends in .csv or .jsonl. $DAYBOOK_TABLE names another table to export, and $DAYBOOK the
# program, if it is not on the PATH.
set -eu
(($# >= 4)) || { echo "usage: chain.sh WAREHOUSE DAY LOGS OUT [SBATCH OPTION...]" >&2; exit 2; }
warehouse=$1 day=$2 logs=$3 out=$4
options=(--ntasks-per-node=2 --time=01:00:00 "${@:5}")
after=()

# submit COMMAND [ARGUMENT...]
submit() {
    local job
    job=$(sbatch --parsable --job-name="daybook-$1" "${after[@]}" "${options[@]}" /dev/stdin \
        "${DAYBOOK:-daybook}" --warehouse "$warehouse" "$@" --dt "$day" <<'END'
#!/bin/sh
exec srun --kill-on-bad-exit --mpi=pmix "$@"
END
    )
    job=${job%%;*} # A cluster's name may follow.
    after=(--dependency="afterok:$job" --kill-on-invalid-dep=yes)
    echo "$job"
}

submit load app "$logs"
submit run
submit export "${DAYBOOK_TABLE:-dwd.event_log_detail}" --out "$out"
