# shellcheck shell=bash disable=SC2154 # the lists of packages are install.sh's
# Fuzzing the parsers, with the targets of tests/fuzz.

# A target's dictionary is the words that these sources quote, so it keeps up with them.
declare -A fuzz_vocabulary=(
    [caches]='src/proof/verdicts.c src/proof/referee.c'
    [cases]='src/review/casebook.c src/metrics/*.c ui/evaluation/*.c ui/panels/*.c'
    [command]='src/protocol/command.c src/experiment/*.c'
    [experiment]='src/experiment/*.c'
    [hub]='src/weights/libraries/*.c src/experiment/architecture.c src/fetch/shards.c'
    [image]='src/data/image/*.c'
    [lists]='src/data/formats/*.c src/base/encoding.c'
    [metrics]='src/protocol/event.c src/metrics/*.c src/state/*.c'
    [pickle]='src/weights/*.c'
    [safetensors]='src/weights/*.c src/tensor/tensor.c src/folder/checkpoint.c src/state/state.c'
    [script]='ui/script/parse.c ui/key.c src/protocol/event.c'
    [stored]='src/sorting/record.c src/folder/*.c src/metrics/*.c'
)

fuzz_dictionary() {
    printf '"%s"\n' -1 0.5 1e-320 1e38 1e308 65536 2147483647 9007199254740991 null '[]' '{}' \
        '\xff\xff\xff\x7f' '\xef\xbb\xbf' '\\u0000'
    [[ -v fuzz_vocabulary[$1] ]] || return 0
    # shellcheck disable=SC2086 # they are patterns
    grep --no-filename --only-matching --extended-regexp '"[[:alnum:]_.#=-]{2,40}"' \
        ${fuzz_vocabulary[$1]} | LC_ALL=C sort --unique
}

# fuzz_target NAME OPTION...: libFuzzer's output is shown only if it finds a fault.
fuzz_target() {
    local name=$1 here=build/fuzz/tests/fuzz scratch=${TMPDIR:-/tmp}
    [[ -w /dev/shm ]] && scratch=/dev/shm # most targets write each input to a file
    fuzz_dictionary "$name" >"$here/$name.dict"
    if ! TMPDIR=$scratch CMOCKA_TEST_ABORT=1 UBSAN_OPTIONS=print_stacktrace=1 \
        STOKER_FUZZ_WORDS=$here/$name.dict "$here/fuzz_$name" \
        -seed_inputs="@$here/$name.seeds" -dict="$here/$name.dict" -artifact_prefix="$here/$name-" \
        -max_len=16384 -timeout=20 -malloc_limit_mb=256 "${@:2}" >"$here/$name.log" 2>&1; then
        grep --text --invert-match '^#[0-9]' "$here/$name.log" | tail --lines 80 >&2
        echo "dev: fuzz_$name found a fault. Mend it, and keep the input in tests/fuzz/inputs/$name" >&2
        return 1
    fi
    awk -v name="$name" '$2 == "DONE" {
        printf "%-12s %9d runs, %5d edges, no fault\n", name, substr($1, 2), $4 }' "$here/$name.log"
}

# dev_fuzz [SECONDS] [TARGET...]: with SECONDS, each target runs for that long, and goes on from
# what it learned last time. Without, each makes a fixed number of runs from a fixed seed.
dev_fuzz() {
    local seconds='' name names status=0
    if [[ ${1:-} =~ ^[1-9][0-9]*$ ]]; then
        seconds=$1
        shift
    fi
    names=(tests/fuzz/fuzz_*.c)
    names=("${names[@]#*/fuzz_}")
    names=("${names[@]%.c}")
    for name in "$@"; do
        if [[ ! -f tests/fuzz/fuzz_$name.c ]]; then
            echo "dev: there is no fuzz target $name; there are: ${names[*]}" >&2
            return 2
        fi
    done
    (($# == 0)) || names=("$@")

    need_packages "${build_packages[@]}" "${fuzz_packages[@]}"
    configure fuzz
    cmake --build build/fuzz --target "${names[@]/#/fuzz_}"
    for name in "${names[@]}"; do
        if [[ $seconds ]]; then
            mkdir --parents "build/fuzz/corpus/$name"
            fuzz_target "$name" -max_total_time="$seconds" "build/fuzz/corpus/$name" || status=1
        else
            fuzz_target "$name" -seed=1 -runs=2000 || status=1
        fi
    done
    return $status
}
