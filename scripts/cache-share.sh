#!/bin/sh
# Prints what a stock rustc spends on its cache in an unchanged check of one crate, callees included,
# in callgrind's Ir.
set -eu
[ $# -ge 2 ] || { echo "Usage: $0 RUSTC FILE.rs [RUSTC_FLAG...]" >&2 && exit 2; }
command -v callgrind_annotate > /dev/null || { echo 'Install valgrind first' >&2 && exit 1; }
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

set -- "$@" --emit=metadata -Awarnings -Cincremental="$work/cache" --out-dir="$work"
"$@"
valgrind --quiet --tool=callgrind --callgrind-out-file="$work/profile" "$@"
callgrind_annotate --inclusive=yes --threshold=100 --auto=no "$work/profile" |
    grep -E 'PROGRAM TOTALS|::(setup_dep_graph|save_dep_graph|exec_cache_promotions) |OnDiskCache>::serialize ' |
    sed -e 's/???://' -e 's/ \[.*//'
