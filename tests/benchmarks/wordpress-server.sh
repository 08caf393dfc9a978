# shellcheck shell=bash disable=SC2154
# Sourced after loopback.sh and articles.sh. Can start a WordPress on port 8103. Needs wordpress, its themes
# twentytwentyone and twentytwentythree, mariadb-server and php-mysql.
press=$scratch/press
# wordpress [PHP_BEFORE] <<<PHP
wordpress() { php -r "${1:-} \$_SERVER['HTTP_HOST'] = '127.0.0.1:8103'; require '$press/wp-load.php'; $(cat)" >>"$scratch/servers.log" 2>&1; }

start_wordpress() {
  mariadb-install-db --no-defaults --user=root --datadir="$scratch/mariadb" >>"$scratch/servers.log" 2>&1
  background mariadbd --no-defaults --user=root --datadir="$scratch/mariadb" --socket="$scratch/sql" --skip-networking
  until mariadb --socket="$scratch/sql" -e 'CREATE DATABASE press' 2>/dev/null; do sleep 1; done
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
  for ((number = 0; number < 120; number++)); do article "$number" 12 >"$scratch/post$number"; done
}

# install_wordpress THEME: a new site of 120 posts takes the place of the last one.
install_wordpress() {
  local theme=$1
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
}
