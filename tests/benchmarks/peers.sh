#!/usr/bin/env bash
# Installs wget, pywb, cdxj-indexer and OpenSearch, runs each beside yearbook on four of Debian's manuals, and prints the
# ratios. Needs root, Python 3.11 and micromamba.
# shellcheck source-path=SCRIPTDIR
set -euo pipefail
cd "$(dirname "$0")/../.."
source tests/benchmarks/peers/install.sh

if [[ ! -v ON_LOOPBACK ]]; then
  debian_packages nginx-light wget wrk python3.11-doc postgresql-doc-15 apache2-doc debian-reference-{en,de,es,fr,ja,zh-cn}
  python_peer pywb==2.10.0
  search_peer
  [[ -v YEARBOOK ]] || cargo build --release --locked
fi
source tests/benchmarks/loopback.sh

nginx_with '
  server { listen 127.0.0.2:80; root /usr/share/doc/python3.11/html; }
  server { listen 127.0.0.3:80; root /usr/share/doc/postgresql-doc-15/html; }
  server { listen 127.0.0.4:80; root /usr/share/doc/apache2-doc/manual; }
  server { listen 127.0.0.5:80; root /usr/share/debian-reference; }'
peer_python tests/benchmarks/peers/compare.py "$program" "$peers" "$scratch"
