#!/usr/bin/env bash
# Imports a million generated versions, and prints the time of ordinary queries and of the costliest that can be typed,
# and the server's peak memory. Needs curl and jq.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/loopback.sh"

# 250,000 pages in each of four years. The n-th commonest word comes about once in n.
[[ -d $scratch/data/warcs ]] || for year in 2020 2021 2022 2023; do
  awk -v year=$year 'function word(n, w) { for (n = int(exp(rand() * 11)); n; n = int(n / 26)) w = w sprintf("%c", 97 + n % 26); return "w" w }
    BEGIN { srand(year); for (page = 0; page < 250000; page++) {
      body = "HTTP/1.1 200 OK\r\nContent-Type: text/html; charset=utf-8\r\n\r\n<html lang=en><title>" word() "</title><nav><a href=/>campus</a></nav><p>"
      for (n = 0; n < 100; n++) body = body word() " "
      body = body "<a href=/" int(rand() * 250000) ">" word() "</a>"
      printf "WARC/1.1\r\nWARC-Type: response\r\nWARC-Record-ID: <urn:x:%d:%d>\r\nWARC-Target-URI: http://h%d.campus.test/%d\r\n", year, page, page % 500, page
      printf "WARC-Date: %d-06-01T00:00:00Z\r\nContent-Length: %d\r\n\r\n%s\r\n\r\n", year, length(body), body } }' >"$scratch/year.warc"
  archive data import "$scratch/year.warc" 2>/dev/null
done
background "$program" --data "$scratch/data" serve --listen 127.0.0.1:8100
curl -s --retry 20 --retry-connrefused -o /dev/null http://127.0.0.1:8100/healthz

ask() {
  seconds=$(curl -sG -o "$scratch/answer" -w '%{time_total}' --data-urlencode "q=$2" http://127.0.0.1:8100/api/search)
  printf '%-36s %6.3f s  %s\n' "$1" "$seconds" "$(jq -r '"\(.total) results" + if .incomplete then ", incomplete" else "" end' "$scratch/answer")"
}
ask 'A rare word' wabc
ask 'Two common words' 'wab wcb'
ask 'A word on every page' campus
ask 'A question that no page answers' 'how do I wabc the wbcd of a wcde campus'
ask 'A prefix of every word' 'w*'
ask '160 such prefixes, with OR' "$(printf 'w* OR %.0s' {1..160})"
ask '100 phrases of the commonest word' "$(printf -- '-"wb wb" %.0s' {1..100})"
ask 'Negations nested 16 deep' "$(printf -- 'campus OR -(%.0s' {1..16})wb"
grep -E 'VmHWM|RssFile' "/proc/${servers[0]}/status"
