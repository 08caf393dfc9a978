#!/usr/bin/env bash
# Crawls a WordPress, exports it and switches it off. Fails unless Chromium then shows every post as it did, from plain
# files behind nginx and from the archive as a retired host, and asks no other server. Before that, fails unless an edit
# to a watched post sends one e-mail, and a change to the sidebar none.
# Needs nginx, Chromium with chromedriver, php-gd, jq, Python's aiosmtpd, and what wordpress-server.sh does.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/loopback.sh"
source "$(dirname "$0")/articles.sh"
source "$(dirname "$0")/wordpress-server.sh"
PATH=$PATH:$(realpath "${HELPER_IN:-browser/target/release}")

run() { "$program" --data "$scratch/data" "$@"; }
visit() { python3 "$(dirname "$0")/visit.py" "$1" <"$scratch/paths"; }
mails() { { grep -rlx 'X-RcptTo: jo@campus.test' "$scratch/mail/new" || true; } | wc -l; }

mkdir -p "$scratch"/{cdn,data}
proxy=$(sed -n '/location \//,/}/p' deploy/nginx-retired.conf)
nginx_with "server { listen 127.0.0.2:80; root $scratch/cdn; }
  server { listen 127.0.0.1:8200; root $scratch/copy; }
  server { listen 127.0.0.1:8201; $proxy }"
background aiosmtpd --nosetuid --listen 127.0.0.1:2525 --class aiosmtpd.handlers.Mailbox "$scratch/mail"
background chromedriver --port=9515
start_wordpress
install_wordpress "${1:-twentytwentyone}"
# Each post gets an upload in several sizes, and a picture from another host.
wordpress "\$folder = '$scratch';" <<'PHP'
require ABSPATH . 'wp-admin/includes/image.php';
wp_set_current_user(1);
foreach (get_posts(['numberposts' => -1]) as $post) {
    $picture = imagecreatetruecolor(1100, 200 + $post->ID);
    imagefill($picture, 0, 0, $post->ID * 99991 % 0xffffff);
    imagepng($picture, $file = wp_upload_dir()['path'] . "/été-$post->ID.png");
    imagepng(imagescale($picture, 200), "$folder/cdn/$post->ID.png");
    $id = wp_insert_attachment(['post_mime_type' => 'image/png'], $file, $post->ID);
    wp_update_attachment_metadata($id, wp_generate_attachment_metadata($id, $file));
    $post->post_content = wp_get_attachment_image($id, 'large') . "<img src='http://127.0.0.2/$post->ID.png?w=200'>$post->post_content";
    wp_update_post($post);
    file_put_contents("$folder/paths", wp_make_link_relative(get_permalink($post)) . "\n", FILE_APPEND);
    if ($post->ID % 20 == 0) file_put_contents("$folder/paths", "/?p=$post->ID\n", FILE_APPEND);
}
PHP

cat >"$scratch/data/yearbook.toml" <<'TOML'
crawl = { schedule = "never", min_delay = "0s", delay_factor = 0, allow_networks = ["127.0.0.0/8"] }
mail = { to = "it@campus.test", server = "127.0.0.1:2525", security = "none" }
TOML
run crawl http://127.0.0.1:8103/ >/dev/null 2>&1
run watch "http://127.0.0.1:8103$(grep /topic-50/ "$scratch/paths")" --to jo@campus.test
wordpress <<<"wp_insert_post(['post_title' => 'Open day', 'post_status' => 'publish', 'post_content' => 'Come and see.']);"
run crawl >/dev/null 2>&1
echo "e-mails after a change to the sidebar: $(mails)"
(($(mails) == 0))
wordpress <<'PHP'
wp_set_current_user(1);
$post = get_page_by_path('topic-50', OBJECT, 'post');
wp_update_post(['ID' => $post->ID, 'post_content' => str_replace('9250', '9535', $post->post_content)]);
PHP
run crawl >/dev/null 2>&1
echo "e-mails after an edit: $(mails)"
(($(mails) == 1))
grep -rq 9535 "$scratch/mail/new"

visit http://127.0.0.1:8103 >"$scratch/live.json"
run release 127.0.0.1 --reason 'to be retired'
run release 127.0.0.2 --reason 'its pictures'
time run export http://127.0.0.1:8103/ --format site --output "$scratch/copy"
kill "${servers[-1]}" && unset 'servers[-1]'
rm -r "$scratch/cdn"
printf '[retired."127.0.0.1:8103"]\nnotice = false\n' >>"$scratch/data/yearbook.toml"
background "$program" --data "$scratch/data" serve
curl -s --retry 20 --retry-connrefused -o /dev/null http://127.0.0.1:8080/healthz

for way in 'plain files:8200' 'retired host:8201'; do
  visit "http://127.0.0.1:${way#*:}" >"$scratch/${way#*:}.json"
  jq -enr --arg way "${way%:*}" --slurpfile live "$scratch/live.json" --slurpfile now "$scratch/${way#*:}.json" '
    ([$live, $now] | transpose | map(select(.[0].shown == .[1].shown and (.[0].shown.pictures | length > 1 and all(. > 0))))
      | length) as $same
    | ([$now[].elsewhere[]] | length) as $left
    | "\($way): \($same) of \($live | length) addresses show what they did; \($left) requests for another server",
      ($same == ($live | length) and $left == 0 or error("a post differs, or a request left") | empty)'
done
