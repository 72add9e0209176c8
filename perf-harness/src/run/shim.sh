#!/bin/sh
# Stands between cargo and rustc: as cargo's RUSTC_WRAPPER, or as its RUSTC, below a user's own
# wrappers. It compiles dependencies as rustc-perf does. For the measured crate it only records the
# call, and then fails, so that cargo never takes that crate for fresh.
if [ -n "$EVERGREEN_RUSTC" ]; then
    set -- "$EVERGREEN_RUSTC" "$@"
    # A build script that probes the compiler is to see it as it is.
    [ -n "$CARGO_CRATE_NAME" ] || exec "$@"
fi
cap_lints=$EVERGREEN_CAP_LINTS
for argument do
    case $argument in
    --evergreen-leaf | -Cincremental=evergreen-leaf)
        env -0 >"$EVERGREEN_RECORD/env" &&
            pwd -P >"$EVERGREEN_RECORD/cwd" &&
            printf '%s\0' "$@" >"$EVERGREEN_RECORD/args.part" &&
            mv "$EVERGREEN_RECORD/args.part" "$EVERGREEN_RECORD/args"
        exit 1
        ;;
    --cap-lints*) cap_lints= ;;
    esac
done
if [ -n "$EVERGREEN_EDITED" ] && [ "$CARGO_CRATE_NAME" = "$EVERGREEN_EDITED" ]; then
    set -- "$@" -Cincremental="$EVERGREEN_EDITED_CACHE"
fi
exec "$@" -Zthreads=1 -Adeprecated -Aunknown-lints ${cap_lints:+--cap-lints=allow}
