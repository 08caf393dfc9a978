#!/usr/bin/env bash
# Times crawls of seed lists of several shapes, each at two sizes. Ten times the lines should take ten times as long.
# Nothing listens at their addresses, so the time is that of scope, the frontier and the report.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/loopback.sh"

# shape NAME LINES AWK_EXPRESSION
shape() {
  for lines in "$2" $(($2 * 10)); do
    seq "$lines" | awk "{ n = \$1; host = \"127.1.\" int(n / 250) \".\" n % 250 + 1; print $3 }" >"$scratch/seeds.txt"
    mkdir -p "$scratch/$1$lines"
    printf '[crawl]\nmin_delay = "0s"\ndelay_factor = 0\nretries = 0\n' >"$scratch/$1$lines/yearbook.toml"
    echo "$1, $lines lines:"
    time "$program" --data "$scratch/$1$lines" crawl --seeds "$scratch/seeds.txt" >/dev/null 2>&1 || true
  done
}

shape one-host 4000 '"http://127.0.0.1/d" n "/"'
shape one-host-no-scheme 4000 '"127.0.0.1/d" n "/"'
shape exclusions 4000 '(n % 2 ? "http://127.0.0.1/d" n "/" : "-http://127.0.0.1/x" n "*")'
shape many-hosts 1000 '"http://" host "/"'
shape many-hosts-no-scheme 1000 'host'
