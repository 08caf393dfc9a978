#!/usr/bin/env bash
# Installs wget, spider, pywb, cdxj-indexer, pdftotext and OpenSearch, runs each beside yearbook on seven of Debian's
# manuals, and prints the ratios. It exits 1 if one misses its target. Needs root, Python 3.11 and micromamba.
# SPIDER names a spider-crawl that is built already. If it is empty, that row is left out.
# shellcheck source-path=SCRIPTDIR
set -euo pipefail
cd "$(dirname "$0")/../.."
source tests/benchmarks/peers/install.sh

if [[ ! -v ON_LOOPBACK ]]; then
  debian_packages nginx-light poppler-utils wget wrk
  debian_packages python3.11-doc postgresql-doc-15 apache2-doc debian-reference-{en,de,es,fr,ja,zh-cn}
  debian_packages git-doc gimp-help-de debian-handbook
  python_peer pywb==2.10.0
  search_peer
  [[ -v SPIDER ]] || tests/spider/build.sh --release
  [[ -v YEARBOOK ]] || cargo build --release --locked
fi
source tests/benchmarks/loopback.sh

# Each manual is at 127.0.0.N, and without its PDF files at 127.0.1.N.
sites='' number=1
for root in /usr/share/doc/{python3.11/html,postgresql-doc-15/html,apache2-doc/manual} /usr/share/debian-reference; do
  number=$((number + 1))
  sites+="
  server { listen 127.0.0.$number:80; root $root; access_log $scratch/sent.log sent; }
  server { listen 127.0.1.$number:80; root $root; location ~ \\.pdf\$ { return 404; } }"
done
# These are at 127.0.2.N, and no speed was tuned on them.
number=0
for root in /usr/share/{doc/git-doc,gimp/2.0/help/de,doc/debian-handbook/html/fr-FR}; do
  number=$((number + 1))
  sites+="
  server { listen 127.0.2.$number:80; root $root; }"
done
nginx_with "gzip on; log_format sent \$bytes_sent; $sites
  server { listen 127.0.0.6:80; root $scratch/script; }"
peer_python tests/benchmarks/peers/compare.py "$program" "$peers" "$scratch" "${SPIDER-$peers/spider/release/spider-crawl}"
