#!/usr/bin/env bash
# Crawls WordPress in a classic and a block theme, DokuWiki and MediaWiki: once, again after no edit, and again after one
# edit, one new page and a change to every page's sidebar or footer. Prints each report's counts, and the changed pages.
# Arguments choose among twentytwentyone, twentytwentythree, dokuwiki and mediawiki.
# Needs curl, jq, and what wiki-servers.sh and wordpress-server.sh do.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/loopback.sh"
source "$(dirname "$0")/articles.sh"
source "$(dirname "$0")/wiki-servers.sh"
source "$(dirname "$0")/wordpress-server.sh"

chosen=$*
# trial NAME HOME COMMAND...: the command makes the edits, of which the new page has the word "zymurgy".
trial() {
  [[ -z $chosen || $chosen == *$1* ]] || return 0
  for round in first 'no edit' edited; do
    since=$(date -u +%Y%m%d%H%M%S) && sleep 1
    [[ $round != edited ]] || "${@:3}"
    archive "$1" crawl "$2" >/dev/null 2>&1 || true
    echo "$1, $round: $(archive "$1" report --json | jq -c .pages)"
    changed_pages "$1" "$2" "$since"
  done
  echo "  pages that gained the word: $(archive "$1" search zymurgy --added --json | jq -c '[.results[].url]')"
}

# changed_pages NAME HOME SINCE: the first 200
changed_pages() {
  "$program" --data "$scratch/$1" serve --listen 127.0.0.1:8110 >>"$scratch/servers.log" 2>&1 &
  curl -s --retry 20 --retry-all-errors --retry-delay 1 "http://127.0.0.1:8110/changes?url=$2&from=$3&kind=changed&page="{1,2} |
    sed -n '/class="address"/{n;s/^ */  changed: /p}'
  kill $!
  wait $! || true
}

edit_wordpress() {
  wordpress <<'PHP'
$post = get_page_by_path('topic-60', OBJECT, 'post');
wp_update_post(['ID' => $post->ID, 'post_content' => str_replace('9250', '9535', $post->post_content)]);
wp_insert_post(['post_title' => 'Zymurgy', 'post_content' => 'A new course.', 'post_status' => 'publish', 'post_author' => 1]);
PHP
}
start_wordpress
for theme in twentytwentyone twentytwentythree; do
  install_wordpress "$theme"
  trial "$theme" http://127.0.0.1:8103/ edit_wordpress
done

edit_dokuwiki() {
  { article 30 12 && echo '[[zymurgy]]'; } >"$scratch/text" && commit topic30
  echo 'A new course in zymurgy.' >"$scratch/text" && commit zymurgy
  printf '  * [[%s]]\n' topic1 topic2 zymurgy >"$scratch/text" && commit sidebar
}
start_dokuwiki
printf '  * [[%s]]\n' topic1 topic2 >"$scratch/text" && commit sidebar
trial dokuwiki http://127.0.0.1:8101/ edit_dokuwiki

edit_mediawiki() {
  echo '[[Zymurgy]]' >>"$media/articles/Topic30"
  echo 'A new course in zymurgy.' >"$media/articles/Zymurgy"
  printf '* navigation\n** mainpage|mainpage-description\n** Zymurgy|Zymurgy\n' >"$media/MediaWiki:Sidebar"
  maintain importTextFiles --overwrite --rc "$media"/articles/{Topic30,Zymurgy} "$media/MediaWiki:Sidebar"
  maintain runJobs
}
start_mediawiki
trial mediawiki http://127.0.0.1:8102/ edit_mediawiki
