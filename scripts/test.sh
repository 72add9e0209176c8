#!/bin/sh
# Every test: the harness's own, then rustc's incremental tests and a short churn run on the
# patched compiler, which is built first unless it is cached.
set -eu
cd "$(dirname "$0")/.."

cargo test --locked
cargo run --locked -- test --full
