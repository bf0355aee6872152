#!/usr/bin/env bash
# Usage: scripts/regress.sh [--rewrite] [FOLDER]
#
# Runs each NAME.ini of FOLDER (default data/golden) on every back end that works here, and compares
# the result with NAME.h5. --rewrite makes those files anew, on the CPU. $ISING names the program.
set -euo pipefail
root=$(dirname -- "$(realpath -- "$0")")
root=${root%/*}
program=${ISING:-$root/ising}
rewrite=false
if [[ ${1-} == --rewrite ]]; then
    rewrite=true
    shift
fi
configs=("${1:-$root/data/golden}"/*.ini)

scratch=$(mktemp -d)
trap 'rm -rf -- "$scratch"' EXIT

# Leaves a fresh run of $1 on back end $2 in $scratch/$2.h5.
run() {
    rm -rf -- "${scratch:?}"/*
    (cd "$scratch" && "$program" "$1" --set "run.backend=$2" -o "$2.h5" --quiet &>log) && return
    cat "$scratch/log" >&2
    return 2
}

program=$(realpath -- "$(command -v -- "$program")")
backends=(cpu)
plan=$("$program" "${configs[0]}" --dry-run 2>/dev/null) || true
! grep -q '^# back end: cuda' <<<"$plan" || backends+=(cuda)

failed=()
for config in "${configs[@]}"; do
    golden=${config%.ini}.h5
    config=$(realpath -- "$config")
    if $rewrite; then
        run "$config" cpu
        # A file whose data still hold is kept: its stored build and date would change it for nothing.
        "$program" compare "$golden" "$scratch/cpu.h5" >/dev/null 2>&1 ||
            { mv -- "$scratch/cpu.h5" "$golden" && echo "wrote $golden"; }
        continue
    fi
    for backend in "${backends[@]}"; do
        if ! run "$config" "$backend" ||
            ! verdict=$("$program" compare "$golden" "$scratch/$backend.h5"); then
            echo "${verdict-}"
            failed+=("${golden##*/} on $backend;")
        fi
        verdict=''
    done
done

if ((${#failed[@]})); then
    echo "FAIL regress: ${failed[*]} if the change is meant, raise ISING_TRAJECTORY_VERSION and" \
        "run 'make golden'"
    exit 1
fi
$rewrite || echo "PASS regress: ${#configs[@]} golden files on ${backends[*]}"
