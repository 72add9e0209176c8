#!/bin/sh
# Shows that churn can find faults. Builds the series with churn/planted.patch on top, and fails
# unless churn catches each of its bugs, and the stale column of stock rustc. The summaries go to
# results/churn/caught. Arguments choose among the bugs.
set -eu
cd "$(dirname "$0")/.."
cargo build --locked
evergreen=${CARGO_TARGET_DIR:-target}/debug/evergreen
out=target/planted

bugs='codegen-units dead-code layout moved-code report visibilities'
# shellcheck disable=SC2086 # The list is split on purpose.
[ $# -gt 0 ] || set -- stock $bugs
for bug; do
    case " stock $bugs " in
        *" $bug "*) ;;
        *) echo "There is no bug '$bug'; choose from: stock $bugs" >&2 && exit 2 ;;
    esac
done

plant() {
    rm -rf "${out:?}/patches" "${out:?}/bin" "${out:?}/lib"
    mkdir -p "$out/bin"
    cp -R patches "$out/patches"
    cp churn/planted.patch "$out/patches"
    echo planted.patch >> "$out/patches/series"
    rustc=$("$evergreen" build "$out/patches")

    # The binary's name chooses the bug. It is also appended, since compilers are told apart by content.
    ln -s "${rustc%/bin/rustc}/lib" "$out/lib"
    for bug in none $bugs; do
        cp "$rustc" "$out/bin/$bug"
        echo "$bug" >> "$out/bin/$bug"
    done
}
[ "$*" = stock ] || plant

mkdir -p results/churn/caught
missed=
for bug; do
    # Where stock rustc has the fault, it would excuse it as a control.
    case $bug in
        stock) sides='--rustc=stage0 --skip=end-column,rewrap,crate-type,report' ;;
        layout) sides="--rustc=$out/bin/$bug" ;;
        *) sides="--rustc=$out/bin/$bug --control=stage0" ;;
    esac
    status=0
    # shellcheck disable=SC2086 # No word of it has a space.
    "$evergreen" churn generated $sides --profile=debug --variant=plain --jobs=1 --max-failures=1 \
        --shrink=15 --out="$out/$bug" || status=$?
    case $status in
        0) missed="$missed $bug" ;;
        4) ;;
        *) exit "$status" ;;
    esac
    cp "$out/$bug/generated-0.json" "results/churn/caught/$bug.json"
done
[ -z "$missed" ] || { echo "Churn did not catch:$missed" >&2 && exit 1; }
