#!/bin/sh
# Checks the git tree that `evergreen edit` made, or the one given, with rustc's rustfmt settings
# and its tidy. A source tarball has no rustfmt.toml and no submodules, so `x fmt` and `x test tidy`
# cannot do this.
set -eu
cd "$(dirname "$0")/.."
tree=$(realpath "${1:-$(cargo run --quiet --locked -- edit)}")
if ! git -C "$tree" rev-parse --quiet --verify refs/tags/base > /dev/null; then
    echo "$tree has no tag base; make the tree with evergreen edit" >&2
    exit 2
fi
work=$PWD/target/tidy

# A stable rustfmt takes unstable settings only from the command line.
settings=style_edition=2024,use_small_heuristics=Max,merge_derives=false
settings=$settings,group_imports=StdExternalCrate,imports_granularity=Module
settings=$settings,use_field_init_shorthand=true,skip_children=true
cd "$tree"
git diff -z --name-only --diff-filter=d base -- 'compiler/*.rs' 'tests/run-make/*/rmake.rs' |
    xargs -0 -r rustfmt --check --edition 2024 --config "$settings"

# tidy's own `main`, less the checks that need bootstrap, submodules or triagebot.toml.
mkdir -p "$work"
ln -sfn "$tree/src" "$work/src"
cp Cargo.lock "$work"
grep -Ev 'check!\((deps|gcc_submodule|triagebot|x_version),' src/tools/tidy/src/main.rs \
    > "$work/main.rs"
cat > "$work/Cargo.toml" << 'END'
bin = [{ name = "run-tidy", path = "main.rs" }]
package = { name = "run-tidy", edition = "2024" }
dependencies.tidy.path = "src/tools/tidy"
profile.dev.debug = false
[workspace]
END
cargo run --quiet --manifest-path "$work/Cargo.toml" -- --root-path "$tree" --cargo-path cargo \
    --output-dir "$work" --concurrency "$(nproc)" --npm-path npm --ci=false
