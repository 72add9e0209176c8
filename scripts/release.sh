#!/bin/sh
# Builds target/dist/evergreen-VERSION-HOST.tar.gz and its checksum, and prints the archive's path.
# The binary has the series built in; patches/ is there to be read, or given to `git am`.
set -eu
cd "$(dirname "$0")/.."

target=${CARGO_TARGET_DIR:-target}
cargo build --locked --release --package evergreen --target-dir "$target"

version=$("$target/release/evergreen" --version | cut -d ' ' -f 2)
name=evergreen-$version-$(rustc --print host-tuple)
staging=$(mktemp -d)
trap 'rm -rf "$staging"' EXIT

mkdir -p "$staging/$name" "$target/dist"
cp -R "$target/release/evergreen" README.md LICENSE-APACHE LICENSE-MIT docs patches "$staging/$name"
tar --create --gzip --file "$target/dist/$name.tar.gz" --directory "$staging" \
    --sort=name --owner=0 --group=0 --numeric-owner "$name"
(cd "$target/dist" && sha256sum "$name.tar.gz" > "$name.tar.gz.sha256")
echo "$target/dist/$name.tar.gz"
