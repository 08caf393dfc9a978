#!/usr/bin/env bash
# Crawls the Python manual and a WordPress with no delays, without the browser and with it. Prints the times, what the
# browser did, and whether the site's database is as it was. Needs nginx, Chromium, python3.11-doc, the helper's release
# build, and what wordpress-server.sh does.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/loopback.sh"
source "$(dirname "$0")/articles.sh"
source "$(dirname "$0")/wordpress-server.sh"
PATH=$PATH:$(realpath "${HELPER_IN:-browser/target/release}")

# crawl NAME HOME BROWSER
crawl() {
  local data=$scratch/$1-$3
  mkdir -p "$data"
  printf '[crawl]\nmin_delay = "0s"\ndelay_factor = 0\nretries = 0\nbrowser = "%s"\n' "$3" >"$data/yearbook.toml"
  echo "$1, browser = $3"
  time "$program" --data "$data" crawl "$2" >/dev/null 2>&1
  "$program" --data "$data" report | grep -E '^(verdict|Pages|Browser):' | sed 's/^/  /'
}

# WordPress caches in its options whenever anyone visits.
database() {
  mariadb-dump --socket="$scratch/sql" --skip-comments --skip-extended-insert press | grep -v -e _transient_ -e AUTO_INCREMENT= | sha256sum
}

nginx_with "server { listen 127.0.0.2:80; root /usr/share/doc/python3.11/html; }"
crawl python http://127.0.0.2/ false
crawl python http://127.0.0.2/ auto

start_wordpress
for theme in twentytwentyone twentytwentythree; do
  install_wordpress $theme
  crawl $theme http://127.0.0.1:8103/ false
  before=$(database)
  crawl $theme http://127.0.0.1:8103/ auto
  [[ $(database) == "$before" ]] || { echo "  The database has changed." && exit 1; }
  echo "  The database is unchanged."
done
