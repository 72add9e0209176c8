#!/bin/sh
# The harness's own tests, then rustc's incremental tests, a short churn run and the hot spots on
# the patched compiler, which is built first unless it is cached. The run-make tests would take a
# slow two-core machine further past an hour; `evergreen test --full` has them.
set -eu
cd "$(dirname "$0")/.."

cargo test --locked
cargo run --locked -- test --full --no-run-make
scripts/hot-spots.sh "$(cargo run --locked -- which patched)"
