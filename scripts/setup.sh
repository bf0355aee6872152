#!/usr/bin/env bash
# Usage: scripts/setup.sh [--check] GROUP...
#
# Installs what the groups (build, cuda, test, lint, clang, fuzz, slurm) need and this machine lacks:
# Debian or Ubuntu packages by apt-get, and Python packages into .venv. --check only names them.
# It looks for the things themselves, so libraries from elsewhere (modules, conda) count:
# $PROBE is the compiler with the Makefile's include paths.
set -euo pipefail
cd "$(dirname "$0")/.."

die() {
    printf '%s\n' "$@" >&2
    exit 2
}

[[ -n ${PROBE-} ]] || die "make runs this script: try 'make quickstart' or 'make test'"
missing=()

# need PACKAGE TEST...
need() {
    "${@:2}" >/dev/null 2>&1 || missing+=("$1")
}

preprocess() {
    eval "$PROBE -E -" # a command line, such as `ccache gcc`, read as make's shell reads it
}

header() {
    printf '#if !__has_include(<%s>)\n#error\n#endif\n' "$1" | preprocess
}

look_for() {
    case $1 in
    build)
        need gcc preprocess <<<''
        need libc6-dev header stdio.h
        need pkg-config command -v pkg-config
        need libhdf5-dev header hdf5.h
        need libiniparser-dev header iniparser.h
        need libgsl-dev header gsl/gsl_version.h
        need libdeflate-dev header libdeflate.h
        need zlib1g-dev header zlib.h
        ;;
    cuda)
        need g++ command -v g++
        ;;
    test)
        need libcmocka-dev header cmocka.h
        need librandom123-dev header Random123/philox.h
        need hdf5-tools command -v h5dump
        need python3-venv python3 -c 'import ensurepip'
        need ca-certificates python3 -c 'import ssl; assert any(ssl.get_default_verify_paths()[:2])'
        requirements+=(tests/requirements.txt)
        ;;
    lint)
        need clang-format command -v clang-format
        need clang-tidy command -v clang-tidy
        need shellcheck command -v shellcheck
        requirements+=(.ci/requirements.txt)
        ;;
    clang)
        need clang command -v clang
        ;;
    fuzz) # after clang, whose package has the runtime on some systems
        need libclang-rt-dev clang -fsanitize=fuzzer,address -x c -o /dev/null - \
            <<<'int LLVMFuzzerTestOneInput() { return 0; }'
        ;;
    slurm)
        PATH=$PATH:/usr/sbin
        need slurmctld command -v slurmctld
        need slurmd command -v slurmd
        need slurm-client command -v sbatch
        need munge command -v munged
        ;;
    *) die "setup.sh: there is no group '$1'" ;;
    esac
}

install_packages() {
    local as_root=(env DEBIAN_FRONTEND=noninteractive)
    command -v apt-get >/dev/null ||
        die "Install your system's equivalents of these Debian packages: ${missing[*]}"
    if ((EUID != 0)); then
        command -v sudo >/dev/null || die "Have root run: apt-get install ${missing[*]}"
        as_root=(sudo "${as_root[@]}")
    fi
    echo "Installing with apt-get: ${missing[*]}" >&2
    # One unreachable source among many fails the update but need not fail the install.
    "${as_root[@]}" apt-get -qq update || true
    "${as_root[@]}" apt-get -qq install --no-install-recommends "${missing[@]}" >/dev/null
}

# A copy of the list inside .venv records that it is installed.
install_python_packages() {
    local record=.venv/${1//\//-}
    cmp -s "$1" "$record" && return
    echo "Installing into .venv with pip: $(grep -o '^[a-z0-9-]*' "$1" | xargs)" >&2
    [[ -x .venv/bin/pip ]] || python3 -m venv .venv
    .venv/bin/python -m pip install --quiet --no-compile --disable-pip-version-check -r "$1"
    cp "$1" "$record"
}

check=false
if [[ ${1-} == --check ]]; then
    check=true
    shift
fi
requirements=()
for group; do
    look_for "$group"
done

if $check; then
    ((${#missing[@]} == 0)) ||
        die "Missing packages: ${missing[*]}" \
            "On Debian or Ubuntu, run 'make quickstart', or: sudo apt-get install ${missing[*]}"
    exit 0
fi
((${#missing[@]} == 0)) || install_packages
# With PYTHON set, the user provides the Python packages.
if [[ -z ${PYTHON-} ]]; then
    for list in "${requirements[@]}"; do
        install_python_packages "$list"
    done
fi
