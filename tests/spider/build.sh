#!/usr/bin/env bash
# Builds target/peers/spider/debug/spider-crawl. Build scripts of spider's dependencies try to download lists, so the
# packages are fetched first, and then built with no network. Arguments go to `cargo build`.
set -euo pipefail
cd "$(dirname "$0")"
as_root=()
((EUID == 0)) || as_root=(--map-root-user)
cargo fetch --locked --quiet
exec unshare "${as_root[@]}" --net cargo build --frozen --target-dir ../../target/peers/spider "$@"
