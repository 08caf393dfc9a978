#!/usr/bin/env bash
# Crawls WordPress in a classic and a block theme, DokuWiki and MediaWiki: once, again after no edit, and again after one
# edit, one new page and a change to every page's sidebar or footer. Prints each report's counts, and the changed pages.
# Arguments choose among twentytwentyone, twentytwentythree, dokuwiki and mediawiki.
# Needs wordpress, its themes twentytwentyone and twentytwentythree, mariadb-server, php-mysql, curl, jq, and what
# wiki-servers.sh does.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/loopback.sh"
source "$(dirname "$0")/wiki-servers.sh"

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

mariadb-install-db --no-defaults --user=root --datadir="$scratch/mariadb" >>"$scratch/servers.log" 2>&1
background mariadbd --no-defaults --user=root --datadir="$scratch/mariadb" --socket="$scratch/sql" --skip-networking
until mariadb --socket="$scratch/sql" -e 'CREATE DATABASE press' 2>/dev/null; do sleep 1; done
press=$scratch/press
cp -rL /usr/share/wordpress "$press"
cat >"$press/wp-config.php" <<PHP
<?php
const DB_NAME = 'press', DB_USER = 'root', DB_PASSWORD = '', DB_HOST = 'localhost:$scratch/sql', DISABLE_WP_CRON = true;
const WP_HOME = 'http://127.0.0.1:8103', WP_SITEURL = WP_HOME, WP_HTTP_BLOCK_EXTERNAL = true;
\$table_prefix = file_get_contents(__DIR__ . '/theme') . '_';
defined('ABSPATH') || define('ABSPATH', __DIR__ . '/');
require_once ABSPATH . 'wp-settings.php';
PHP
background php -d opcache.enable_cli=1 -S 127.0.0.1:8103 -t "$press"
# wordpress [PHP_BEFORE] <<<PHP
wordpress() { php -r "${1:-} \$_SERVER['HTTP_HOST'] = '127.0.0.1:8103'; require '$press/wp-load.php'; $(cat)" >>"$scratch/servers.log" 2>&1; }
edit_wordpress() {
  wordpress <<'PHP'
$post = get_page_by_path('topic-60', OBJECT, 'post');
wp_update_post(['ID' => $post->ID, 'post_content' => str_replace('9250', '9535', $post->post_content)]);
wp_insert_post(['post_title' => 'Zymurgy', 'post_content' => 'A new course.', 'post_status' => 'publish', 'post_author' => 1]);
PHP
}
for ((number = 0; number < 120; number++)); do article "$number" 12 >"$scratch/post$number"; done
for theme in twentytwentyone twentytwentythree; do
  printf %s "$theme" >"$press/theme"
  wordpress "define('WP_INSTALLING', true); function wp_new_blog_notification() {}" <<'PHP'
require ABSPATH . 'wp-admin/includes/upgrade.php';
wp_install('News', 'admin', 'admin@campus.test', true);
PHP
  wordpress <<<"switch_theme('$theme'); \$wp_rewrite->set_permalink_structure('/%year%/%monthnum%/%postname%/');"
  wordpress "\$folder = '$scratch';" <<'PHP'
wp_set_current_user(1);
flush_rewrite_rules();
for ($n = 0; $n < 120; $n++) wp_insert_post([
    'post_title' => "Topic $n", 'post_status' => 'publish', 'post_date' => date('Y-m-d H:i:s', time() - ($n + 1) * 500000),
    'post_content' => file_get_contents("$folder/post$n") . ' The fee is 9250 pounds.',
]);
$latest = '<!-- wp:heading --><h2>Latest posts</h2><!-- /wp:heading --><!-- wp:latest-posts {"displayPostDate":true} /-->';
update_option('widget_block', [2 => ['content' => $latest], '_multiwidget' => 1]);
update_option('sidebars_widgets', ['sidebar-1' => ['block-2'], 'array_version' => 3]);
$footer = ['post_type' => 'wp_template_part', 'post_name' => 'footer', 'post_status' => 'publish', 'post_content' => $latest];
wp_set_object_terms(wp_insert_post($footer), get_stylesheet(), 'wp_theme');
PHP
  trial "$theme" http://127.0.0.1:8103/ edit_wordpress
done

edit_dokuwiki() {
  { article 30 12 && echo '[[zymurgy]]'; } >"$scratch/text" && commit topic30
  echo 'A new course in zymurgy.' >"$scratch/text" && commit zymurgy
  printf '  * [[%s]]\n' topic1 topic2 zymurgy >"$scratch/text" && commit sidebar
}
printf '  * [[%s]]\n' topic1 topic2 >"$scratch/text" && commit sidebar
trial dokuwiki http://127.0.0.1:8101/ edit_dokuwiki

edit_mediawiki() {
  echo '[[Zymurgy]]' >>"$media/articles/Topic30"
  echo 'A new course in zymurgy.' >"$media/articles/Zymurgy"
  printf '* navigation\n** mainpage|mainpage-description\n** Zymurgy|Zymurgy\n' >"$media/MediaWiki:Sidebar"
  maintain importTextFiles --overwrite --rc "$media"/articles/{Topic30,Zymurgy} "$media/MediaWiki:Sidebar"
  maintain runJobs
}
trial mediawiki http://127.0.0.1:8102/ edit_mediawiki
