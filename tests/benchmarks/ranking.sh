#!/usr/bin/env bash
# Crawls Debian's Python, PostgreSQL and Apache manuals, and asks the queries of known-items.tsv. Prints each one whose
# page is not first, and fails unless 90% are in the top three and no top ten holds a text twice.
# Needs nginx, jq, python3.11-doc, postgresql-doc-15 and apache2-doc.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/loopback.sh"

declare -A site=([python]=http://127.0.0.2:8100 [postgresql]=http://127.0.0.3:8100 [apache]=http://127.0.0.4:8100/en)
nginx_with '
  server { listen 127.0.0.2:8100; root /usr/share/doc/python3.11/html; }
  server { listen 127.0.0.3:8100; root /usr/share/doc/postgresql-doc-15/html; }
  server { listen 127.0.0.4:8100; root /usr/share/doc/apache2-doc/manual; }'
[[ -d $scratch/data/warcs ]] || archive data crawl http://127.0.0.{2,3,4}:8100/

# Judged apart from the index: the words of a capture with its tags taken out.
words_hash() {
  archive data get "$1" 2>/dev/null | tr '\n' ' ' | sed 's/<[^>]*>/ /g' | tr -s ' \t' | sha256sum
}

queries=0 first=0 top_three=0 doubled=0
while IFS=$'\t' read -r query page; do
  found=$(archive data search --json --limit 10 -- "$query")
  rank=$(jq --arg url "${site[${page%%/*}]}/${page#*/}" '[.results[] | [.url] + .copies | index($url) != null] | (index(true) // 10) + 1' <<<"$found")
  twice=$(jq -r '.results[].url' <<<"$found" | while read -r url; do words_hash "$url"; done | sort | uniq -d | wc -l)
  ((rank == 1)) || printf '%3s  %s\n' "${rank/11/>10}" "$query"
  ((++queries, first += rank == 1, top_three += rank <= 3, doubled += twice > 0, 1))
done < <(grep -v '^#' "$(dirname "$0")/known-items.tsv")
echo "of $queries queries, $first have their page first and $top_three in the top three; $doubled top tens hold a text twice"
((top_three * 10 >= queries * 9 && doubled == 0))
