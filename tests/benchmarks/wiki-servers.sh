# shellcheck shell=bash disable=SC2154
# Sourced after loopback.sh and articles.sh. Can start a DokuWiki on port 8101 and a MediaWiki on port 8102, which anyone
# may edit. Needs dokuwiki, mediawiki, php-cli and php-sqlite3.
doku=$scratch/doku
commit() { php "$doku/bin/dwpage.php" --no-colors -f commit -m edit "$scratch/text" "$1" >/dev/null 2>&1; }
start_dokuwiki() {
  cp -rL /usr/share/dokuwiki "$doku" && rm -rf "$doku/inc/preload.php" "$doku/conf" "$doku/data"
  cp -rL /etc/dokuwiki "$doku/conf" && cp -rL /var/lib/dokuwiki/data "$doku/data"
  cat >"$doku/conf/local.php" <<PHP
<?php \$conf['useacl'] = 0; \$conf['updatecheck'] = 0; \$conf['savedir'] = '$doku/data';
PHP
  echo '[[topic0]]' >"$scratch/text" && commit start
  for lines in 6 12; do
    for ((number = 0; number < ARTICLES; number++)); do
      article "$number" "$lines" >"$scratch/text" && commit "topic$number"
    done
  done
  background php -S 127.0.0.1:8101 -t "$doku"
}

media=$scratch/media
maintain() { php "/usr/share/mediawiki/maintenance/$1.php" "${@:2}" >>"$scratch/servers.log"; }
start_mediawiki() {
  mkdir -p "$media/articles"
  export MW_CONFIG_FILE=$media/LocalSettings.php
  maintain install --dbtype sqlite --dbpath "$media" --confpath "$media" --server http://127.0.0.1:8102 --scriptpath '' \
    --pass "$(head -c 12 /dev/urandom | base64)" Wiki admin
  cat >>"$MW_CONFIG_FILE" <<'PHP'
$wgPingback = false; $wgUseInstantCommons = false; $wgJobRunRate = 0; $wgUsePathInfo = false; $wgCacheDirectory = __DIR__;
PHP
  for lines in 6 12; do
    for ((number = 0; number < ARTICLES; number++)); do
      { article "$number" "$lines"; echo "[[Category:Part $((number % 5))]]"; } >"$media/articles/Topic$number"
    done
    echo '[[topic0]]' >"$media/articles/Main Page"
    # A category without a page of its own is linked only through the editor.
    for part in {0..4}; do echo "The articles of part $part." >"$media/articles/Category:Part $part"; done
    maintain importTextFiles --overwrite --rc "$media"/articles/*
  done
  maintain runJobs
  background php -d opcache.enable_cli=1 -S 127.0.0.1:8102 -t /usr/share/mediawiki
}
