#!/usr/bin/env bash
# Crawls the wikis of wiki-servers.sh, twice each and with default rules. Prints how many requests that took, how many
# articles were captured, and whether the wiki changed.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/loopback.sh"
source "$(dirname "$0")/articles.sh"
source "$(dirname "$0")/wiki-servers.sh"

# judge NAME URL_OF_AN_ARTICLE COMMAND...: the command prints the wiki's state
judge() {
  local before captured=0
  before=$("${@:3}")
  for _ in 1 2; do
    time archive "$1" crawl "${2%/*}/" 2>/dev/null
  done
  for ((number = 0; number < ARTICLES; number++)); do
    archive "$1" get "$2$number" 2>&1 >/dev/null | grep -q 'status 200' && ((++captured))
  done
  echo "$1: $captured of $ARTICLES articles; the wiki is $([[ $before == "$("${@:3}")" ]] && echo unchanged || echo CHANGED)"
}

doku_state() { find "$doku"/data/{pages,attic,locks,media} "$doku"/data/meta/*.changes -type f -exec sha256sum {} + | sort; }
start_dokuwiki
judge dokuwiki 'http://127.0.0.1:8101/doku.php?id=topic' doku_state

media_state() {
  php -- "$media/my_wiki.sqlite" <<'PHP'
<?php $wiki = new PDO("sqlite:$argv[1]");
foreach (['revision', 'logging', 'user', 'recentchanges', 'watchlist', 'archive', 'page_restrictions'] as $table)
    echo md5(serialize($wiki->query("SELECT * FROM $table")->fetchAll()));
PHP
}
start_mediawiki
judge mediawiki 'http://127.0.0.1:8102/index.php?title=Topic' media_state
