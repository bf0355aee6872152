#!/usr/bin/env bash
# Runs a config as shards, on this machine or as a Slurm job array. See docs/sweeps.md.
set -uo pipefail

readonly FAILED=2 STOPPED=75 DEFAULT_SLURM_SHARDS=8 SECONDS_TO_SAVE=120

usage() {
    cat <<END
Usage: ${0##*/} CONFIG [OPTION]... [-- SBATCH_OPTION...]

Runs a config as shards over this machine's GPUs or cores, or through Slurm, and prints the
summary. Run the same command again to finish whatever is missing.

  --shards N               how many shares (default: one per GPU or core; $DEFAULT_SLURM_SHARDS with --slurm)
  --jobs N                 how many run at once
  --slurm                  submit a job array, and wait for it; options after -- go to sbatch
  --no-wait                with --slurm, return once the array is submitted
  --set section.key=value, -o FILE, --overwrite
                           as for ising

Exit status: 0 done, 2 bad input or a failed shard, 75 stopped with everything saved.
\$ISING names the program; the default is the one that came with this script.
END
}

say() {
    printf 'sweep: %s\n' "$*" >&2
}

die() {
    say "$@"
    exit $FAILED
}

# ---- What the sweep is

parse_arguments() {
    config='' shards='' jobs='' slurm=false wait_for_slurm=true
    sets=() output_option=() overwrite=() sbatch_options=()
    while (($#)); do
        case $1 in
        --shards=* | --jobs=* | --set=*)
            set -- "${1%%=*}" "${1#*=}" "${@:2}"
            continue
            ;;
        --shards | --jobs)
            [[ ${2-} =~ ^[1-9][0-9]{0,5}$ ]] || die "$1 needs a whole number from 1 up, not '${2-}'"
            printf -v "${1#--}" %s "$2"
            shift
            ;;
        --set | -o)
            (($# > 1)) || die "$1 needs a value"
            if [[ $1 == -o ]]; then output_option=(-o "$2"); else sets+=("--set=$2"); fi
            shift
            ;;
        --overwrite) overwrite=(--overwrite) ;;
        --slurm) slurm=true ;;
        --no-wait) wait_for_slurm=false ;;
        -h | --help) usage && exit ;;
        --) sbatch_options=("${@:2}") && break ;;
        -*) die "unknown option '$1'; sbatch's options go after --, and --help lists the rest" ;;
        *)
            [[ -z $config ]] || die "give one config, not both '$config' and '$1'"
            config=$1
            ;;
        esac
        shift
    done
    [[ -n $config ]] || die "no config was given; try --help"
    $slurm || { $wait_for_slurm && ((${#sbatch_options[@]} == 0)); } ||
        die "--no-wait and options after -- need --slurm"
}

find_program() {
    local here
    here=$(dirname -- "$(realpath -- "$0")")
    for program in "${ISING-}" "$here/ising" "$here/../ising" ising; do
        [[ -n ${ISING-} || (-f $program && -x $program) ]] && break
    done
    program=$(command -v -- "$program") ||
        die "cannot find ${ISING:-ising}: build it with make, or set ISING to its path"
    program=$(realpath -- "$program")
}

# ask_plan ANYWHERE COMMAND...: prints that command's plan. ANYWHERE leaves the back end aside: a
# login node has no GPU.
ask_plan() {
    local word words=()
    for word in "${@:2}"; do
        $1 && [[ ${word,,} == --set=*run.backend*=* ]] || words+=("$word")
    done
    ! $1 || words+=(--set=run.backend=cpu)
    "${words[@]}" --dry-run --json
}

# make_plan ANYWHERE OPTION...: sets `plan`. Memory and disk are for each shard to judge, so a plan
# that is printed and then refused will do.
make_plan() {
    local asking=(ask_plan "$1" "$program" "$config" "${sets[@]}" "${@:2}")
    plan=$("${asking[@]}" 2>/dev/null)
    [[ -n $plan ]] || plan=$("${asking[@]}") || exit $FAILED
}

# The values of the plan's members of that name, a line each. printf's %b undoes their escapes.
planned() {
    LC_ALL=C sed -n "/^ *\"$1\": /"'{s///; s/,$//; s/"//g; p}' <<<"$plan"
}

# Sets `files` to the outputs of the given shards, as far as they have finished them.
list_files() {
    local k file
    files=()
    for k; do
        [[ -e $folder/shard$k.outputs ]] || continue
        while IFS= read -r file; do
            printf -v file %b "$file"
            [[ ! -e $file ]] || files+=("$file")
        done <"$folder/shard$k.outputs"
    done
}

# keep NAME VALUE: prints what the sweep's folder holds under that name, storing VALUE if nothing.
keep() {
    [[ -s $folder/$1 ]] || { echo "$2" >"$folder/$1" && sync -- "$folder/$1"; } || return
    cat -- "$folder/$1"
}

# ---- One shard

# Changes if the build, the config or the shard's files do, and a finished shard is then run again.
fingerprint() {
    list_files "$1"
    {
        echo "$identity"
        ((${#files[@]} == 0)) || stat -c '%s %Y' -- "${files[@]}"
    } | sha256sum
}

is_finished() {
    [[ $(cat -- "$folder/shard$1.status" 2>/dev/null) == "0 $(fingerprint "$1")" ]]
}

# How the shard last exited; nothing if it never ran, or was killed with its task.
status_of() {
    cut -d ' ' -f 1 -- "$folder/shard$1.status" 2>/dev/null
}

# From here on a signal is noted in `stop` and passed to `children`, which save and exit.
pass_on_signals() {
    local signal
    stop='' children=()
    for signal in HUP INT TERM USR1; do
        # shellcheck disable=SC2064 # the signal's name is meant to be fixed now
        trap "stop=$signal interrupted=true; kill -TERM \"\${children[@]}\" 2>/dev/null" $signal
    done
}

# wait, but to the end. A trapped signal cuts the builtin short, and if the child ends in the same
# instant bash loses its status. So the builtin is called only once the child is gone.
await() {
    local status centiseconds=0
    [[ -z $stop ]] || kill -TERM "$1" 2>/dev/null
    while kill -0 "$1" 2>/dev/null; do
        ((centiseconds == 30)) || ((++centiseconds))
        sleep "${centiseconds}e-2"
    done
    interrupted=true
    while $interrupted; do
        interrupted=false
        wait "$1"
        status=$?
    done
    return $status
}

# For shards that share their cores: each would bind its threads from the same first core on.
unbind_threads() {
    unset OMP_PLACES GOMP_CPU_AFFINITY KMP_AFFINITY
    export OMP_PROC_BIND=false
}

run_shard() {
    local k=$1 status
    "${command[@]}" --shard "$k/$shards" >>"$folder/shard$k.log" 2>&1 &
    children=($!)
    await $!
    status=$?
    children=()
    if ((status == 0)); then
        # Without --overwrite, this only looks at the finished files.
        plan=$(ask_plan true "${command[@]/#--overwrite/--quiet}" --shard "$k/$shards" \
            2>>"$folder/shard$k.log") && planned path >"$folder/shard$k.outputs"
        status=$?
    fi
    # Our signal came before the program was ready for it, and so before it had work to save.
    [[ -n $stop && $status == 143 ]] && status=$STOPPED
    echo "$status $(fingerprint "$k")" >"$folder/shard$k.status"
    return $status
}

# ---- On this machine

# Sets `cores`; `gpus`, which is empty for the CPU back end; and `slots`: how many shards fit at once.
survey_machine() {
    cores=$(planned cores)
    gpus=()
    if [[ $(planned backend) == cuda ]]; then
        if [[ -n ${CUDA_VISIBLE_DEVICES-} ]]; then
            IFS=, read -ra gpus <<<"$CUDA_VISIBLE_DEVICES"
        else
            mapfile -t gpus < <(nvidia-smi --query-gpu=uuid --format=csv,noheader | grep ^GPU-)
        fi
        slots=${#gpus[@]}
    else
        local threads
        threads=$(planned threads)
        slots=$((threads > 0 ? cores / threads : cores))
    fi
    slots=${jobs:-$((slots > 0 ? slots : 1))}
}

# Takes every `workers`-th missing shard, in turn.
work() {
    local worker=$1 i
    pass_on_signals
    ((${#gpus[@]} == 0)) || export CUDA_VISIBLE_DEVICES=${gpus[worker % ${#gpus[@]}]}
    for ((i = worker; i < ${#missing[@]}; i += workers)); do
        [[ -z $stop ]] || return
        run_shard "${missing[i]}" && say "shard ${missing[i]}/$shards is finished"
    done
}

run_here() {
    local workers=$((slots < ${#missing[@]} ? slots : ${#missing[@]})) worker child why
    export OMP_NUM_THREADS=$((cores > workers ? cores / workers : 1))
    ((workers == 1)) || unbind_threads
    why=$(planned why_no_gpu)
    say "$(printf %b "back end: $(planned backend), $(planned hardware)${why:+; no GPU is used: $why}")"
    say "running ${#missing[@]} of $shards shards, $workers at a time; progress is in $folder/*.log"
    pass_on_signals
    for ((worker = 0; worker < workers; worker++)); do
        work "$worker" &
        children+=($!)
    done
    for child in "${children[@]}"; do
        await "$child"
    done
}

# ---- Through Slurm

# What each task of the array runs.
slurm_task() {
    folder=$1 shards=$2 identity=$3 command=("${@:4}")
    # These would change what nproc counts, and which cluster scontrol asks.
    unset OMP_NUM_THREADS OMP_THREAD_LIMIT SLURM_CLUSTERS
    # Not every Slurm confines a task to its own cores.
    (($(nproc) <= ${SLURM_CPUS_ON_NODE:-1})) || unbind_threads
    export OMP_NUM_THREADS=${SLURM_CPUS_ON_NODE:-1}
    pass_on_signals
    run_shard "$SLURM_ARRAY_TASK_ID"
    local status=$?
    # USR1 warns of the time limit. TERM is scancel, or a preemption that Slurm requeues itself.
    if [[ $status == "$STOPPED" && ${stop:-USR1} == USR1 ]]; then
        scontrol requeue "${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID"
    fi
    exit $status
}

# Sets `job` and `cluster`, which may be empty, from what sbatch printed.
read_job() {
    IFS=';' read -r job cluster < <(grep -Ex '[0-9]+(;.*)?' -- "$folder/job" | tail -n 1)
}

# A job that cannot be followed must not be taken for one that has ended.
require_job() {
    read_job || die "sbatch gave no job number, but may have submitted this sweep. Once squeue" \
        "shows no such job, remove $folder/job and run the same command again"
}

submit() {
    local array log=$folder/shard%a.log option options=() remarks status
    array=$(IFS=, && echo "${missing[*]}")
    ((${#missing[@]} < shards)) || array=0-$((shards - 1))
    # Slurm's own remarks join the shard's log, unless Slurm would take the path for a pattern.
    [[ $PWD/$folder != *[%\\]* ]] || log=/dev/null
    for option in "${sbatch_options[@]}"; do
        [[ $option =~ ^(-Q|--qui|--quie|--quiet)$ ]] || options+=("$option") # it hides the number
    done
    # Straight into the file, so that a submission that is interrupted still leaves its mark.
    remarks=$(sbatch --parsable --job-name="ising-${stem##*/}" --signal=B:USR1@$SECONDS_TO_SAVE \
        --requeue --output="$log" --open-mode=append "${options[@]}" \
        --array="$array${jobs:+%$jobs}" --chdir="$PWD" "$(realpath -- "$0")" \
        --slurm-task "$folder" "$shards" "$identity" "${command[@]}" \
        2>&1 >"$folder/job")
    status=$?
    [[ -z $remarks ]] || printf '%s\n' "$remarks" >&2
    # A busy Slurm may take the job after sbatch has given up waiting.
    if ! read_job && ((status > 0 && status < 128)) && [[ $remarks != *"timed out"* ]]; then
        rm -f -- "$folder/job"
        die "sbatch refused the job"
    elif [[ " ${options[*]} " == *" --test-only "* ]]; then
        rm -f -- "$folder/job"
        exit
    fi
    require_job
    say "submitted ${#missing[@]} of $shards shards as Slurm job $job; progress is in $folder/*.log"
}

# Succeeds if the sweep's job is queued or running, or if Slurm does not answer just now.
job_is_active() {
    local answer where=--federation
    [[ -z $cluster ]] || where=--clusters=$cluster
    # The user's defaults for squeue, such as SQUEUE_PARTITION, could hide the job.
    if answer=$(unset "${!SQUEUE_@}" SLURM_CLUSTERS &&
        squeue "$where" --noheader --format=%i --jobs="$job" 2>&1); then
        grep -q '^[0-9]' <<<"$answer"
    else
        [[ $answer != *"Invalid job id"* ]] && say "$answer"
    fi
}

follow_job() {
    local pause=1
    exec {lock}>&-
    $wait_for_slurm || exit 0
    say "waiting; Ctrl-C leaves the job running, and" \
        "'scancel ${cluster:+--clusters=$cluster }$job' saves and stops it"
    while job_is_active; do
        sleep $pause
        pause=$((pause < 30 && SECONDS > 10 * pause ? pause + 1 : pause))
    done
    rm -f -- "$folder/job"
}

# ---- The sweep

# Claims the folder, and fixes the number of shards and the seed.
open_folder() {
    local groups most=$DEFAULT_SLURM_SHARDS asked=$shards seed
    mkdir -p -- "$folder" && exec {lock}>>"$folder/lock" || exit $FAILED
    # Some cluster file systems have no locks; only a lock that is taken counts.
    flock --nonblock --conflict-exit-code 99 "$lock" 2>/dev/null
    (($? != 99)) || die "another sweep is running in $folder"

    # More shards than the smallest size has groups of chains would leave some idle meanwhile.
    $slurm || most=$slots
    groups=$(planned groups | sort -n | head -n 1)
    shards=$(keep shards "${asked:-$((groups < most ? groups : most))}") || exit $FAILED
    [[ ${asked:-$shards} == "$shards" ]] ||
        die "this sweep was begun with --shards $shards, not $asked; leave the option out, or use -o"

    if [[ -z $(planned seed) ]]; then
        seed=$(keep seed "$(od -An -N8 -tu8 /dev/urandom | tr -d ' ')") || exit $FAILED
        say "run.seed = $seed, kept in $folder/seed"
        sets+=("--set=run.seed=$seed")
    fi
}

# Sets `missing`, and `command`, which runs a copy of the config: the original may be edited.
prepare_shards() {
    local k
    # An --overwrite that was cut short goes on, and leaves alone what it has already replaced.
    if ((${#overwrite[@]})) && [[ ! -e $folder/overwriting ]]; then
        rm -f -- "$folder"/shard*.status
        touch -- "$folder/overwriting"
    fi
    missing=()
    for k in "${all[@]}"; do
        is_finished "$k" && continue
        missing+=("$k")
        [[ $(status_of "$k") =~ ^(0|$STOPPED)?$ ]] ||
            say "shard $k/$shards failed last time (see $folder/shard$k.log); trying it again"
        rm -f -- "$folder/shard$k.status"
    done
    [[ $config -ef $folder/config.ini ]] || cp -f -- "$config" "$folder/config.ini" || exit $FAILED
    command=("$program" "$folder/config.ini" "${sets[@]}" -o "$output" "${overwrite[@]}")
}

report() {
    local k status failed=() stopped=()
    for k in "${all[@]}"; do
        is_finished "$k" && continue
        status=$(status_of "$k")
        if [[ $status == "$STOPPED" || (-z $status && -n ${stop-}) ]]; then
            stopped+=("$k/$shards")
        else
            failed+=("$k/$shards")
            say "shard $k/$shards failed (exit status ${status:-unknown}); $folder/shard$k.log ends:"
            tail -n 3 -- "$folder/shard$k.log" 2>&1 | sed 's/^/    /' >&2
        fi
    done
    ((${#stopped[@]} == 0)) || say "stopped and saved: ${stopped[*]}; run the same command again"
    ((${#failed[@]} == 0)) || die "failed shards: ${failed[*]}"
    ((${#stopped[@]} == 0)) || exit $STOPPED
    rm -f -- "$folder/overwriting"
    list_files "${all[@]}"
    say "all $shards shards are finished, from ${files[0]} to ${files[-1]}"
    exec "$program" summary -- "${files[@]}"
}

main() {
    parse_arguments "$@"
    find_program
    make_plan true "${output_option[@]}" --overwrite
    printf -v output %b "$(planned file)"
    printf -v stem %b "$(planned stem)"
    folder=${stem/#-/./-}.sweep
    # Again, away from any unsharded run of the same name, whose seed would be taken for ours.
    make_plan "$slurm" -o "$folder/plan.h5"
    identity=$({ "$program" --version && planned config; } | sha256sum | cut -d ' ' -f 1)
    $slurm || survey_machine
    open_folder
    mapfile -t all < <(seq 0 $((shards - 1)))

    if [[ -e $folder/job ]] && require_job && job_is_active; then
        $slurm || die "Slurm job $job is working on this sweep; add --slurm to wait for it"
        say "Slurm job $job is already working on this sweep"
        follow_job
    else
        rm -f -- "$folder/job"
        prepare_shards
        if ((${#missing[@]} == 0)); then
            :
        elif $slurm; then
            submit
            follow_job
        else
            run_here
        fi
    fi
    report
}

if [[ ${1-} == --slurm-task ]]; then
    slurm_task "${@:2}"
else
    main "$@"
fi
