#!/usr/bin/env bash
# queries.sh RUN...: imports generated pages, times questions about them, and fails if a target is missed. The runs are
# `million` (search and research), `opensearch` (the same word there), `interfaces` (each page and command), `erasure`
# and `shards`. SHRINK=10 makes each a tenth as large. `opensearch` needs root, Python 3.11 and micromamba.
# shellcheck source-path=SCRIPTDIR
set -euo pipefail
cd "$(dirname "$0")/../.."
source tests/benchmarks/peers/install.sh
(($#)) || set -- million opensearch interfaces erasure shards
if [[ ! -v ON_LOOPBACK ]]; then
  search_peer
  [[ -v YEARBOOK ]] || cargo build --release --locked
fi
source tests/benchmarks/loopback.sh

# year YEAR PAGES: a WARC. The n-th commonest word comes about once in n, and one host has 2 in 5 of the pages.
year() {
  awk -v year="$1" -v pages="$2" '
    function word(n, w) { for (n = int(exp(rand() * 11)); n; n = int(n / 26)) w = w sprintf("%c", 97 + n % 26); return "w" w }
    BEGIN { srand(year); for (page = 0; page < pages; page++) {
      body = "HTTP/1.1 200 OK\r\nContent-Type: text/html; charset=utf-8\r\n\r\n<html lang=en><title>" word() "</title><nav> <a href=/>campus</a> </nav><p>"
      for (n = 0; n < 100; n++) body = body word() " "
      body = body "<a href=/" int(rand() * pages) ">" word() "</a>"
      printf "WARC/1.1\r\nWARC-Type: response\r\nWARC-Record-ID: <urn:x:%d:%d>\r\n", year, page
      printf "WARC-Target-URI: http://h%d.campus.test/%d\r\n", page % 5 < 2 ? 0 : page % 500, page
      printf "WARC-Date: %d-06-01T00:00:00Z\r\nContent-Length: %d\r\n\r\n%s\r\n\r\n", year, length(body), body } }'
}
for number in 2020 2021 2022 2023; do
  [[ -f $scratch/large-$number.warc ]] || year $number $((250000 / ${SHRINK:-1})) >"$scratch/large-$number.warc"
  [[ -f $scratch/small-$number.warc ]] || year $number $((25000 / ${SHRINK:-1})) >"$scratch/small-$number.warc"
  [[ -f $scratch/tiny-$number.warc ]] || year $number 250 >"$scratch/tiny-$number.warc"
done
peer_python tests/benchmarks/queries/runs.py "$program" "$peers" "$scratch" "$@"
