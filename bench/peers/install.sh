#!/bin/sh
# Installs into DIR those of the named peers that it lacks: install.sh DIR PEER...
set -eu
dir=${1:?usage: install.sh DIR duckdb|clickhouse|polars|pyarrow|spark...}
shift
mkdir -p "$dir"
cd "$dir"

# need PROGRAM ADVICE
need() {
    command -v "$1" >/dev/null && return
    echo "The peer $peer needs $1, which is not on PATH. $2" >&2
    exit 1
}

# from_conda MODULE PACKAGE
from_conda() {
    for found in env/lib/python3*/site-packages/"$1"; do
        [ ! -d "$found" ] || return 0
    done
    need micromamba "Install it, or set DAYBOOK_PEERS to a folder that has the peers."
    echo "Installing $2 in $PWD" >&2
    [ -x env/bin/python ] || micromamba create -y -q -p "$PWD/env" -c conda-forge python=3.12
    micromamba install -y -q -p "$PWD/env" -c conda-forge "$2"
}

for peer; do
    case $peer in
    duckdb) from_conda duckdb python-duckdb ;;
    polars) from_conda polars polars ;;
    pyarrow) from_conda pyarrow pyarrow ;;
    spark)
        need java "On Debian: apt-get install openjdk-17-jre-headless"
        from_conda pyspark pyspark
        ;;
    clickhouse)
        need node "On Debian: apt-get install nodejs npm"
        [ ! -d node_modules/chdb ] || continue
        need npm "On Debian: apt-get install npm"
        echo "Installing chdb in $PWD" >&2
        npm install --silent --prefix . chdb
        ;;
    *)
        echo "There is no peer called $peer." >&2
        exit 2
        ;;
    esac
done
