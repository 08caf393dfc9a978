#!/usr/bin/env bash
# Times jobs that could grow with the square of their input, each at two sizes. Ten times the input should take at most
# ten times as long.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/loopback.sh"

TIMEFORMAT='  %3R s, of CPU %3U s + %3S s'

# captures FIRST LAST PAGES: one capture a day, each with a text of its own, dealt among so many URLs.
captures() {
  awk -v first="$1" -v last="$2" -v pages="$3" 'BEGIN { for (n = first; n <= last; n++) {
    body = "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n<html lang=en><title>News</title>"
    for (word = 0; word < 20; word++) body = body " w" n * 20 + word
    printf "WARC/1.1\r\nWARC-Type: response\r\nWARC-Record-ID: <urn:x:%d>\r\nWARC-Target-URI: http://campus.test/%d\r\n", n, n % pages
    printf "WARC-Date: %d-%02d-%02dT00:00:00Z\r\n", 1996 + int(n / 336), int(n / 28) % 12 + 1, n % 28 + 1
    printf "Content-Length: %d\r\n\r\n%s\r\n\r\n", length(body), body } }'
}

# timed WHAT NAME WORD...
timed() {
  echo "$1:"
  time archive "${@:2}" >/dev/null 2>&1
}

for size in 1000 10000; do
  captures 1 $size 1 >"$scratch/one.warc"
  archive one$size import "$scratch/one.warc" >/dev/null 2>&1
  timed "verify, $size captures of one URL" one$size verify
  archive one$size hide campus.test/0 --from 1997-06 --to 1997-06 --reason dated >/dev/null 2>&1
  timed "search after a takedown with dates, $size versions" one$size search news

  captures 1 $size $size >"$scratch/many.warc"
  archive rules$size import "$scratch/many.warc" >/dev/null 2>&1
  archive rules$size hide campus.test/0 --reason first >/dev/null 2>&1
  python3 - "$scratch/rules$size/custody/rules.json" $size <<'PYTHON'
import json, sys
rules = json.load(open(sys.argv[1]))
first = rules["takedowns"][0]
rules["takedowns"] = [{**first, "copies": True, "urls": {"url": f"http://campus.test/{n}"}} for n in range(int(sys.argv[2]) // 2)]
json.dump(rules, open(sys.argv[1], "w"))
PYTHON
  archive rules$size backup "$scratch/copy$size" >/dev/null 2>&1
  timed "backup, $((size / 2)) rules" rules$size backup "$scratch/copy$size"
  timed "search, $((size / 2)) rules with copies" rules$size search news
  timed "hide, $((size / 2)) rules with copies" rules$size hide campus.test/$((size - 1)) --copies --reason last

  files=$((size / 5))
  mkdir "$scratch/files$size.in"
  for n in $(seq $files); do captures "$n" "$n" $files >"$scratch/files$size.in/$n.warc"; done
  timed "import of $files files" files$size import "$scratch/files$size.in"
  captures $size $size 1 >"$scratch/more.warc"
  timed "import of one more, after $files" files$size import "$scratch/more.warc"
done
