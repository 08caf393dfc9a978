#!/usr/bin/env bash
# Exports a tenth of a million rows and a million, of captures and of the link graph, and prints the peak memory of each.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/loopback.sh"

# peak NAME WORD...: samples the memory that is not mapped files.
peak() {
  "$program" --data "$scratch/$1" "${@:2}" --output "$scratch/out" 2>/dev/null &
  local most=0 now began=$SECONDS
  while now=$(awk '/RssAnon/ { print $2 }' "/proc/$!/status" 2>/dev/null) && [[ $now ]]; do
    ((now < most)) || most=$now
    sleep 0.02
  done
  wait $!
  echo "${*:2}: $(wc -l <"$scratch/out") lines, $((SECONDS - began)) s, $((most / 1000)) MB"
}

# Each page is captured twice, and links to two of 1,000 hosts that no other page of its own host links to.
for pages in 50000 500000; do
  [[ -d $scratch/$pages/warcs ]] || {
    awk -v pages=$pages 'BEGIN { for (year = 2020; year < 2022; year++) for (page = 0; page < pages; page++) {
      body = "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n<html lang=en><title>Page " page "</title>"
      for (n = 0; n < 2; n++) body = body "<a href=http://to" int(page / 1000) * 2 + n ".test/>on</a>"
      printf "WARC/1.1\r\nWARC-Type: response\r\nWARC-Record-ID: <urn:x:%d:%d>\r\nWARC-Target-URI: http://h%d.campus.test/%d\r\n", year, page, page % 1000, page
      printf "WARC-Date: %d-06-01T00:00:00Z\r\nContent-Length: %d\r\n\r\n%s\r\n\r\n", year, length(body), body } }' >"$scratch/pages.warc"
    archive $pages import "$scratch/pages.warc" >/dev/null 2>&1
  }
  for format in csv links gexf; do peak $pages export --format $format; done
done
