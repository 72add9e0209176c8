#!/bin/sh
# Fails if one of the patches that only make a function cheaper has stopped doing so. They change
# nothing that rustc prints, so this counts one build of a generated crate with callgrind.
set -eu
[ $# -eq 1 ] || { echo "Usage: $0 RUSTC, built in the opt configuration" >&2 && exit 2; }
command -v callgrind_annotate > /dev/null || { echo 'Install valgrind first' >&2 && exit 1; }
if [ "$(uname -m)" != x86_64 ]; then
    echo 'Hot spots not checked: the limits are counts of x86-64 instructions'
    exit 0
fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# The first argument is the limit in thousands of Ir, callees included, about halfway between the
# series' count and stock's.
failed=0
check() {
    count=$(grep -E "::$2( |$)" "$work/costs" | awk 'NR == 1 { gsub(",", ""); print int($1 / 1000) }')
    if [ -z "$count" ]; then
        echo "FAILED $2: not in the profile. If rustc has renamed or inlined it, change $0"
        failed=1
    elif [ "$count" -gt "$1" ]; then
        echo "FAILED $2: $count K Ir is over the limit of $1 K. See the patch \"$3\""
        failed=1
    else
        echo "ok     $2: $count K Ir, of at most $1 K"
    fi
}

for n in $(seq 100); do
    cat << END
#[allow(clippy::all, clippy::pedantic)]
pub fn total$n(weights: &[u32], limit: u32) -> Option<u32> {
    let first = weights.first()?.checked_add($n)?.min(limit);
    let last = weights.last()?.checked_mul(first)?.max(limit);
    if weights.iter().count() > $n { first.checked_sub(last) } else { last.checked_div(limit) }
}
END
done > "$work/lib.rs"

valgrind --quiet --tool=callgrind --callgrind-out-file="$work/profile" \
    "$1" "$work/lib.rs" --edition=2021 --crate-type=lib -Cincremental="$work/cache" --out-dir="$work"
callgrind_annotate --inclusive=yes --threshold=100 --auto=no "$work/profile" > "$work/costs"

check 480 instantiation_mode "Compute each mono item's instantiation mode once"
check 25200 stable_hash_span "Look up a span's parent and context once for a run of spans"
check 3250 traits_in_scope 'Index the items of traits in scope by name'
check 4400 early_lint_checks 'Do less per node in early lint passes'
check 9550 parse_crate_mod 'Do less per token in the lexer and the parser'
check 5300 check_lint_name 'Remember which tools have lints'
exit $failed
