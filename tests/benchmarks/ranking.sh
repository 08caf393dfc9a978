#!/usr/bin/env bash
# Crawls four of Debian's manuals into one archive, and asks the queries in ranking/ of yearbook and of OpenSearch.
# Fails unless, of the held-out half, 85% have their page in the top three, and more than OpenSearch has.
# Needs root, Python 3.11 and micromamba.
#
# To tune, name files of queries: `KEEP_IN=/tmp/ranking ranking.sh tests/benchmarks/ranking/tuning.tsv`. Only those are
# asked, their misses are listed, and nothing is judged. The folder keeps the archive and OpenSearch's answers, so the
# next run only asks yearbook. Set REBUILD=1 after a change to indexing. For other sites, link their folders in
# $KEEP_IN/sites before the first run.
# shellcheck source-path=SCRIPTDIR
set -euo pipefail
[[ $(dirname "$0") -ef tests/benchmarks ]] || { echo "Run this from the repository's root." >&2 && exit 2; }
source tests/benchmarks/peers/install.sh

if [[ ! -v ON_LOOPBACK ]]; then
  debian_packages nginx-light postgresql-doc-15 git-doc gimp-help-de debian-handbook
  search_peer
  [[ -v YEARBOOK ]] || cargo build --release --locked
fi
source tests/benchmarks/loopback.sh
scratch=$(realpath "$scratch")

if [[ ! -d $scratch/sites ]]; then
  mkdir "$scratch/sites"
  ln -s /usr/share/doc/postgresql-doc-15/html "$scratch/sites/postgresql"
  ln -s /usr/share/doc/git-doc "$scratch/sites/git"
  ln -s /usr/share/gimp/2.0/help/de "$scratch/sites/gimp"
  ln -s /usr/share/doc/debian-handbook/html/fr-FR "$scratch/sites/handbook"
fi

# hosts.tsv says where each site was served, and served.tsv what the crawler got, so that OpenSearch gets the same.
if [[ ! -f $scratch/hosts.tsv ]]; then
  rm -rf "$scratch"/{data,served.tsv}
  blocks="log_format served '\$server_addr\t\$uri\t\$status\t\$sent_http_content_type';" seeds=() hosts=()
  for site in "$scratch"/sites/*; do
    host=127.0.0.$((${#seeds[@]} + 2))
    blocks+=" server { listen $host:80; root $site; access_log $scratch/served.tsv served; }"
    seeds+=("http://$host/") hosts+=("$host" "${site##*/}")
  done
  nginx_with "$blocks"
  archive data crawl "${seeds[@]}" >&2
  printf '%s\t%s\n' "${hosts[@]}" >"$scratch/hosts.tsv"
elif [[ -v REBUILD ]]; then
  archive data rebuild >&2
fi
peer_python tests/benchmarks/ranking/compare.py "$program" "$peers/opensearch" "$scratch" "$@"
