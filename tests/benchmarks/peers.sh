#!/usr/bin/env bash
# Installs wget, pywb, cdxj-indexer and OpenSearch, runs each beside yearbook on four of Debian's manuals, and prints the
# ratios. Needs root, Python 3.11 and micromamba.
# shellcheck source-path=SCRIPTDIR
set -euo pipefail
cd "$(dirname "$0")/../.."
peers=$PWD/target/peers

if [[ ! -v ON_LOOPBACK ]]; then
  packages=(nginx-light wget wrk python3.11-doc postgresql-doc-15 apache2-doc debian-reference-{en,de,es,fr,ja,zh-cn})
  dpkg --status "${packages[@]}" &>/dev/null || { apt-get update -qq && apt-get install -qq -y "${packages[@]}"; }
  for peer in pywb==2.10.0 'cdxj-indexer==1.5.0 lxml==6.2.1'; do
    read -ra wanted <<<"$peer"
    venv=$peers/${peer%%==*}
    [[ -d $venv ]] || { python3 -m venv "$venv" && "$venv/bin/pip" install --quiet "${wanted[@]}" 'setuptools<81'; }
  done
  [[ -d $peers/opensearch ]] ||
    micromamba create --quiet --yes --prefix "$peers/opensearch" --channel conda-forge opensearch=3.5.0
  [[ -v YEARBOOK ]] || cargo build --release --locked
fi
source tests/benchmarks/loopback.sh

nginx_with '
  server { listen 127.0.0.2:80; root /usr/share/doc/python3.11/html; }
  server { listen 127.0.0.3:80; root /usr/share/doc/postgresql-doc-15/html; }
  server { listen 127.0.0.4:80; root /usr/share/doc/apache2-doc/manual; }
  server { listen 127.0.0.5:80; root /usr/share/debian-reference; }'
PYTHONPATH=$PWD/tests/benchmarks "$peers/cdxj-indexer/bin/python" -B tests/benchmarks/peers/compare.py "$program" "$peers" "$scratch"
