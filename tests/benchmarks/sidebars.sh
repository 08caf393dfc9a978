#!/usr/bin/env bash
# Imports 12 months of a site whose sidebar changes every month, and 1% of whose pages do. Prints what that costs, and the
# time of each page that tells the two apart. The argument is the number of pages. Needs curl and jq.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/loopback.sh"

awk -v pages="${1:-5000}" 'BEGIN {
  for (month = 1; month <= 12; month++) for (page = 0; page < pages; page++) {
    srand(page); text = ""; list = ""
    for (n = 0; n < 300; n++) text = text " w" int(rand() ^ 3 * 50000)
    for (n = month; n < month + 20; n++) list = list "<li><a href=/news/" n ">Story number " n "</a>"
    body = "<title>Page " page "</title><main><h1>Page " page "</h1><p>" text " fee" (page % 100 < month) "</main>"
    block = "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n" body "<aside><ul>" list "</ul></aside><footer>Campus</footer>"
    printf "WARC/1.1\r\nWARC-Type: response\r\nWARC-Record-ID: <urn:x:%d-%d>\r\n", month, page
    printf "WARC-Target-URI: http://campus.test/d%d/p%d\r\nWARC-Date: 2020-%02d-10T00:00:00Z\r\n", page % 50, page, month
    printf "Content-Type: application/http; msgtype=response\r\nContent-Length: %d\r\n\r\n%s\r\n\r\n", length(block), block
  }
}' >"$scratch/year.warc"
echo import
time archive data import "$scratch/year.warc" >/dev/null 2>&1
archive data status --json | jq -r '[.. | .shards? // empty | .[]] | "  \(map(.versions) | add) versions, \(map(.bytes) | add) bytes of index"'

background "$program" --data "$scratch/data" serve --listen 127.0.0.1:8100
curl -s --retry 20 --retry-connrefused -o /dev/null http://127.0.0.1:8100/healthz
page=url=campus.test/d20/p20
for target in "history?$page" "evidence?$page" "compare?$page" 'changes?url=campus.test' 'changes.atom?url=campus.test'; do
  curl -s -o /dev/null -w "%{http_code} in %{time_total} s: $target\n" "http://127.0.0.1:8100/$target"
done
