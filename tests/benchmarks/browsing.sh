#!/usr/bin/env bash
# Imports a year of a generated host with 100,000 URLs, and a URL with 1,000 captures, and prints the time and size of
# the pages that show them. Needs curl.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/loopback.sh"

# A third of the URLs lie in one folder, a third in 600, and a third are queries of one page. A tenth change each month.
[[ -d $scratch/data/warcs ]] || for month in {1..12}; do
  awk -v month="$month" 'function put(path, date, text,    body) {
      body = "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n<title>About " path "</title><p>" text
      printf "WARC/1.1\r\nWARC-Type: response\r\nWARC-Record-ID: <urn:x:%s:%s>\r\nWARC-Target-URI: http://campus.test/%s\r\n", date, path, path
      printf "WARC-Date: %sZ\r\nContent-Length: %d\r\n\r\n%s\r\n\r\n", date, length(body), body }
    BEGIN {
      for (n = 0; n < 100000; n++) {
        path = n % 3 == 0 ? "files/" n ".html" : n % 3 == 1 ? "news/" n % 1800 "/" n : "index.php?id=" n
        put(path, sprintf("2023-%02d-01T02:00:00", month), "Edition " int((month + n) / 10)) }
      for (n = 0; n < (month < 5 ? 84 : 83); n++)
        put("", sprintf("2023-%02d-%02dT%02d:00:00", month, 1 + n / 3, n % 3 * 8), "Edition " month " " int(n / 4)) }' >"$scratch/month.warc"
  archive data import "$scratch/month.warc" >/dev/null 2>&1
done
background "$program" --data "$scratch/data" serve --listen 127.0.0.1:8100
curl -s --retry 20 --retry-connrefused -o /dev/null http://127.0.0.1:8100/healthz

for target in '' 'web/*/campus.test/' 'web/2023-06/campus.test/' {compare,evidence}'?url=campus.test/' \
  'site?url=campus.test/'{,files/,news/,'index.php?','&on=2022'} 'changes?url=campus.test/' 'changes.atom?url=campus.test/'; do
  curl -sf -o /dev/null -w "%{time_total} s  %{size_download} bytes  /$target\n" "http://127.0.0.1:8100/$target"
done
grep -E 'VmHWM|RssFile' "/proc/${servers[0]}/status"
