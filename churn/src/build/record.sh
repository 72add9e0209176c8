#!/bin/sh
# shellcheck disable=SC3013 # `-ef` is in POSIX.1-2024, and dash has always had it.
# Cargo's RUSTC_WRAPPER. It compiles dependencies and build scripts, and for the crates of the
# package under test only writes down how cargo would have compiled them.
case $CARGO_CRATE_NAME in '' | build_script_*) exec "$@" ;; esac
if [ "$CARGO_MANIFEST_DIR" -ef "$CHURN_PACKAGE" ]; then
    shift
    printf '%s\0' "$PWD" "$@" >"$CHURN_RECORDS/$$.args"
    env -0 >"$CHURN_RECORDS/$$.env"
elif [ ! "$CARGO_MANIFEST_DIR" -ef "$CHURN_ROOT" ]; then
    exec "$@"
fi
