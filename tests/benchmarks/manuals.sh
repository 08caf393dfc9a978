#!/usr/bin/env bash
# Crawls Debian's Python and PostgreSQL manuals twice, and prints what each crawl took and stored.
# Needs nginx, python3.11-doc and postgresql-doc-15.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/loopback.sh"

nginx_with '
  server { listen 127.0.0.1:8101; root /usr/share/doc/python3.11/html; }
  server { listen 127.0.0.1:8102; root /usr/share/doc/postgresql-doc-15/html; }'
for _ in 1 2; do
  time archive data crawl http://127.0.0.1:8101/ http://127.0.0.1:8102/
done
warcs=("$scratch"/data/warcs/*)
echo "second crawl: $(($(stat -c %s "${warcs[1]}") / $(zgrep -ac '^WARC-Type: revisit' "${warcs[1]}"))) bytes of WARC for each unchanged URL"
echo "index: $(du -sh --apparent-size --si "$scratch/data/index" | cut -f1)"
