#!/usr/bin/env bash
# Times what retiring a site and stamping it cost, on generated pages that each have 40 links and a picture. wget then
# mirrors the copy, for comparison. The argument is the number of pages. Needs nginx, wget and curl.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/loopback.sh"

awk -v pages="${1:-20000}" 'function record(url, type, body) {
  block = "HTTP/1.1 200 OK\r\nContent-Type: " type "\r\n\r\n" body
  printf "WARC/1.1\r\nWARC-Type: response\r\nWARC-Record-ID: <urn:x:%d>\r\nWARC-Target-URI: %s\r\n", ++id, url
  printf "WARC-Date: 2020-01-10T00:00:00Z\r\nContent-Length: %d\r\n\r\n%s\r\n\r\n", length(block), block
}
BEGIN {
  record("http://cdn.test/style.css", "text/css", "body { color: red }")
  for (page = 0; page < pages; page++) {
    srand(page); text = ""; list = ""
    for (n = 0; n < 300; n++) text = text " w" int(rand() ^ 3 * 50000)
    for (n = 0; n < 40; n++) { to = n < 25 ? n : int(rand() * pages); list = list "<li><a href=/d" to % 50 "/p" to ".html>Story</a>" }
    head = "<!doctype html><title>Page " page "</title><link rel=stylesheet href=http://cdn.test/style.css>"
    record("http://campus.test/d" page % 50 "/p" page ".html", "text/html", head "<p>" text "<img src=/i/" page ".svg><ul>" list "</ul>")
    record("http://campus.test/i/" page ".svg", "image/svg+xml", "<svg id=\"a" page "\"/>")
  }
}' >"$scratch/site.warc"
archive data import "$scratch/site.warc" >/dev/null 2>&1
archive data release '*' --reason 'a benchmark' 2>/dev/null

for output in copy.zip copy; do
  echo "export as $output"
  time archive data export campus.test --format site --output "$scratch/$output" 2>/dev/null
done
nginx_with "server { listen 127.0.0.2:80; root $scratch/copy; }"
echo 'wget --mirror --convert-links'
time wget -q --mirror --convert-links --page-requisites --retry-connrefused -P "$scratch/wget" http://127.0.0.2/d0/p0.html

# Nothing listens there, so this is all but the request.
printf '[retired."campus.test"]\n[evidence]\ntimestamp_url = "http://127.0.0.1:8109"\n' >>"$scratch/data/yearbook.toml"
echo timestamp
time "$program" --data "$scratch/data" timestamp 2>/dev/null || true

background "$program" --data "$scratch/data" serve --listen 127.0.0.1:8100
curl -s --retry 20 --retry-connrefused -o /dev/null http://127.0.0.1:8100/healthz
for target in /d3/p3.html /_yearbook/from/http/cdn.test/style.css{,}; do
  curl -s -o /dev/null -w "%{http_code} in %{time_total} s: $target\n" -H 'Host: campus.test' "http://127.0.0.1:8101$target"
done
