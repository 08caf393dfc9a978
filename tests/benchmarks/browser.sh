#!/usr/bin/env bash
# Crawls the Python manual with no delays, without the browser and with it. Prints the times, how many pages were opened,
# and how many URLs the server was asked for twice. Needs nginx, Chromium, python3.11-doc and the helper's release build.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/loopback.sh"
PATH=$PATH:$(realpath "${HELPER_IN:-browser/target/release}")

nginx_with "server { listen 127.0.0.2:80; root /usr/share/doc/python3.11/html; access_log $scratch/asked.log; }"
for browser in false auto; do
  : >"$scratch/asked.log"
  mkdir -p "$scratch/$browser"
  printf '[crawl]\nmin_delay = "0s"\ndelay_factor = 0\nretries = 0\n[host."127.0.0.2"]\nbrowser = "%s"\n' $browser >"$scratch/$browser/yearbook.toml"
  echo "browser = $browser"
  time "$program" --data "$scratch/$browser" crawl http://127.0.0.2/ >/dev/null 2>&1
  echo "  $(wc -l <"$scratch/asked.log") requests, $(cut -d' ' -f7 "$scratch/asked.log" | sort | uniq -d | wc -l) URLs asked for twice"
done
"$program" --data "$scratch/auto" report | grep -E '^(verdict|Pages|Browser):'
