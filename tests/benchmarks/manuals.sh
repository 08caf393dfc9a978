#!/usr/bin/env bash
# Crawls Debian's Python and PostgreSQL manuals twice, and prints what each crawl took and stored.
# Needs nginx, python3.11-doc and postgresql-doc-15. The manuals link outward, so it runs with loopback alone.
#
#   tests/benchmarks/manuals.sh [PROGRAM [DATA FOLDER TO KEEP]]
set -euo pipefail
[[ -v ON_LOOPBACK ]] || ON_LOOPBACK=1 exec unshare --map-root-user --net "$0" "$@"
ip link set lo up

program=${1:-target/release/yearbook}
scratch=$(mktemp -d)
data=${2:-$scratch/data}
mkdir "$data"
printf '[crawl]\nschedule = "never"\nmin_delay = "0s"\ndelay_factor = 0\nretry_delay = "100ms"\n' >"$data/yearbook.toml"

cat >"$scratch/nginx.conf" <<CONF
daemon off; master_process off; user root; pid $scratch/pid; error_log $scratch/errors;
events {}
http {
  include /etc/nginx/mime.types; access_log off;
  $(for kind in client_body proxy fastcgi uwsgi scgi; do echo "${kind}_temp_path $scratch;"; done)
  server { listen 127.0.0.1:8101; root /usr/share/doc/python3.11/html; }
  server { listen 127.0.0.1:8102; root /usr/share/doc/postgresql-doc-15/html; }
}
CONF
nginx -e "$scratch/errors" -c "$scratch/nginx.conf" &
server=$!
trap 'kill $server; rm -rf "$scratch"' EXIT

TIMEFORMAT='  %1R s, of CPU %1U s + %1S s'
for _ in 1 2; do
  time "$program" --data "$data" crawl http://127.0.0.1:8101/ http://127.0.0.1:8102/
done
warcs=("$data"/warcs/*)
echo "second crawl: $(($(stat -c %s "${warcs[1]}") / $(zgrep -ac '^WARC-Type: revisit' "${warcs[1]}"))) bytes of WARC for each unchanged URL"
echo "index: $(du -sh --apparent-size --si "$data/index" | cut -f1)"
