#!/bin/sh
# The long churn run of docs/assurance.md, on the patched compiler, which must be built. The
# summaries go to results/churn/long, and any cases to target/churn. Arguments choose among the runs.
set -eu
cd "$(dirname "$0")/.."
cargo build --locked
evergreen=${CARGO_TARGET_DIR:-target}/debug/evergreen

faults=kill,kill-saving,full-disk,race,no-links,delete,cut,flip,work-product
arguments_of() {
    case $1 in
        generated-[0-9] | generated-[0-9][0-9])
            echo "generated --seed=${1#*-} --faults=$faults --control=stage0" ;;
        # Under threads a real crate's clean builds often disagree, and each time it takes many to tell.
        crates) echo 'crates --variant=plain,verify --control=stage0' ;;
        ui) echo 'ui --histories=2100 --control=stage0' ;;
        turns) echo 'generated --histories=6 --seed=100 --faults=turn --control=stage0' ;;
        *) echo "There is no run '$1'; choose from: generated-SEED crates ui turns" >&2 && exit 2 ;;
    esac
}

[ $# -gt 0 ] || set -- generated-0 generated-12 generated-24 generated-36 crates ui turns
for run; do arguments_of "$run" > /dev/null; done

mkdir -p results/churn/long
status=0
for run; do
    out=target/churn/$run
    # shellcheck disable=SC2046 # No argument has a space.
    "$evergreen" churn $(arguments_of "$run") --out="$out" || status=$?
    [ "$status" -eq 0 ] || [ "$status" -eq 4 ] || exit "$status"
    cp "$out"/*.json "results/churn/long/$run.json"
done
exit "$status"
