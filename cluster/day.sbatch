#!/bin/sh
# Builds one day:  sbatch --nodes=4 day.sbatch WAREHOUSE [DAY] [OPTION...]
# Without DAY, it loads app.path and builds every missing or stale day up to yesterday.
# OPTIONs go to `daybook run`. $DAYBOOK names the program, if it is not on the PATH.
#SBATCH --job-name=daybook-day
#SBATCH --ntasks-per-node=2
#SBATCH --time=01:00:00
#SBATCH --signal=USR1@120
set -eu
warehouse=${1:?usage: sbatch day.sbatch WAREHOUSE [DAY] [OPTION...]}
shift
case ${1-} in [0-9]*) set -- --dt "$@" ;; esac

exec srun --kill-on-bad-exit --mpi=pmix "${DAYBOOK:-daybook}" --warehouse "$warehouse" run "$@"
