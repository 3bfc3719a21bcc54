#!/bin/sh
# Builds one day: sbatch --nodes=4 day.sbatch WAREHOUSE [DAY]
# Without DAY, it loads app.path and builds every missing or stale day up to yesterday.
#SBATCH --job-name=daybook
#SBATCH --ntasks-per-node=2
#SBATCH --time=01:00:00
set -eu
warehouse=${1:?usage: sbatch day.sbatch WAREHOUSE [DAY]}
exec srun --kill-on-bad-exit --mpi=pmix "${DAYBOOK:-daybook}" --warehouse "$warehouse" run ${2:+--dt "$2"}
