#!/usr/bin/env bash
# Crawls real software 3 months running with default rules, and then with spider and wget. For each month it prints our
# requests for each page, and what they got and we lack, by our reason. Fails if any of that is real content.
# Arguments choose among the sites below. PEER_LIMIT is the number of URLs at which spider and wget leave an endless site.
# Needs tests/spider/build.sh to have run, wget, nginx, cgit, fcgiwrap, git, apache2-doc, postgresql-doc-15,
# debian-reference, and what wiki-servers.sh and wordpress-server.sh do.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/loopback.sh"
source "$(dirname "$0")/articles.sh"
source "$(dirname "$0")/wiki-servers.sh"
source "$(dirname "$0")/wordpress-server.sh"

sites=(wordpress dokuwiki mediawiki cgit python postgresql apache debian-reference)
for site in "$@"; do
  [[ " ${sites[*]} " == *" $site "* ]] || { echo "There is no site '$site'. Choose among: ${sites[*]}" >&2 && exit 2; }
done
(($# == 0)) || sites=("$@")
spider=${SPIDER:-target/peers/spider/debug/spider-crawl}
[[ -x $spider ]] || { echo "$spider is missing. Run tests/spider/build.sh first." >&2 && exit 2; }
endless=${PEER_LIMIT:-1000} finite=20000 failed=()

# compare NAME HOME PEER_LIMIT REAL: REAL is a pattern for the decoded path and query of the site's real content. Other
# URLs are views of that content, such as differences and sorted lists. Pictures, styles and scripts are always real.
compare() {
  curl -s --retry 20 --retry-all-errors --retry-delay 1 -o /dev/null "$2"
  archive "$1" status >/dev/null
  python3 "$(dirname "$0")/coverage/compare.py" --name "$1" --home "$2" --limit "$3" --real "$4" \
    --program "$program" --spider "$spider" --data "$scratch/$1" --server-log "$scratch/servers.log" || failed+=("$1")
}

start_cgit() {
  local tree=$scratch/repository folders=(docs src/edit src/remove tests)
  git init --quiet --initial-branch main "$tree"
  for ((number = 0; number < 40; number++)); do
    mkdir -p "$tree/${folders[number % 4]}"
    article "$number" 12 >>"$tree/${folders[number % 4]}/part$((number % 24)).txt"
    git -C "$tree" add .
    git -C "$tree" -c user.name=Maintainer -c user.email=git@campus.test commit --quiet -m "Describe ${sources[number]##*/}"
    ((number % 20 < 19)) || git -C "$tree" tag "v$number"
  done
  printf '%s\n' css=/cgit.css logo=/cgit.png virtual-root=/ repo.url=course "repo.path=$tree/.git" >"$scratch/cgitrc"
  background fcgiwrap -s "unix:$scratch/cgi"
}

logged="access_log $scratch/servers.log;"
nginx_with "
  server { listen 127.0.0.1:8104; $logged root /usr/share/cgit; try_files \$uri @cgit;
    location @cgit {
      include /etc/nginx/fastcgi_params; fastcgi_pass unix:$scratch/cgi; fastcgi_param PATH_INFO \$uri;
      fastcgi_param SCRIPT_FILENAME /usr/lib/cgit/cgit.cgi; fastcgi_param CGIT_CONFIG $scratch/cgitrc;
      fastcgi_param HTTP_HOST \$http_host;
    } }
  server { listen 127.0.0.1:8105; $logged root /usr/share/doc/python3.11/html; }
  server { listen 127.0.0.1:8106; $logged root /usr/share/doc/postgresql-doc-15/html; }
  server { listen 127.0.0.1:8107; $logged root /usr/share/doc/apache2-doc/manual; }
  server { listen 127.0.0.1:8108; $logged root /usr/share/debian-reference; }"

for site in "${sites[@]}"; do
  case $site in
  wordpress)
    start_wordpress
    install_wordpress twentytwentyone
    compare "$site" http://127.0.0.1:8103/ "$finite" '/(?!wp-json/|xmlrpc|wp-includes/wlw|.*/embed/)[^?]*'
    ;;
  dokuwiki)
    start_dokuwiki
    compare "$site" http://127.0.0.1:8101/ "$endless" '/doku\.php\?id=(start|topic\d+|wiki:(syntax|dokuwiki|welcome))'
    ;;
  mediawiki)
    start_mediawiki
    compare "$site" http://127.0.0.1:8102/ "$endless" '/index\.php\?title=(Main_Page|Topic\d+|Category:Part_\d)'
    ;;
  cgit)
    start_cgit
    compare "$site" http://127.0.0.1:8104/ "$endless" '/(course/((tree|plain)/[^?]*|log/|refs/|commit/\?id=\w+|tag/\?h=\w+)?)?'
    ;;
  python) compare "$site" http://127.0.0.1:8105/ "$finite" '(?!/_static/opensearch\.xml).*' ;;
  postgresql) compare "$site" http://127.0.0.1:8106/ "$finite" '.*' ;;
  apache) compare "$site" http://127.0.0.1:8107/ "$finite" '.*' ;;
  debian-reference) compare "$site" http://127.0.0.1:8108/ "$finite" '.*' ;;
  esac
done
((${#failed[@]} == 0)) || { echo "Failed: ${failed[*]}" && exit 1; }
