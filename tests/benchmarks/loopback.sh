# shellcheck shell=bash
# Sourced by each benchmark. Restarts it in a network that has only loopback, since real sites link outward, and gives
# it $program, a $scratch folder, and `background` for the servers that end with it.
set -euo pipefail
as_root=()
((EUID == 0)) || as_root=(--map-root-user)
[[ -v ON_LOOPBACK ]] || ON_LOOPBACK=1 exec unshare "${as_root[@]}" --net "$0" "$@"
ip link set lo up

program=$(realpath "${YEARBOOK:-target/release/yearbook}")
scratch=${KEEP_IN:-$(mktemp -d)}
mkdir -p "$scratch"
servers=()
trap '((${#servers[@]} == 0)) || kill "${servers[@]}"; [[ -v KEEP_IN ]] || rm -rf "$scratch"' EXIT
TIMEFORMAT='  %1R s, of CPU %1U s + %1S s'

background() {
  "$@" >>"$scratch/servers.log" 2>&1 &
  servers+=($!)
}

# nginx_with SERVER_BLOCKS
nginx_with() {
  cat >"$scratch/nginx.conf" <<CONF
daemon off; master_process off; user root; pid $scratch/nginx.pid; error_log stderr;
events {}
http {
  include /etc/nginx/mime.types; access_log off;
  $(for kind in client_body proxy fastcgi uwsgi scgi; do echo "${kind}_temp_path $scratch;"; done)
  $1
}
CONF
  background nginx -e stderr -c "$scratch/nginx.conf"
}

# archive NAME WORD...: runs the program on a data folder of that name, with default rules and no delays.
archive() {
  mkdir -p "$scratch/$1"
  printf '[crawl]\nschedule = "never"\nmin_delay = "0s"\ndelay_factor = 0\nretry_delay = "100ms"\n' >"$scratch/$1/yearbook.toml"
  "${under[@]}" "$program" --data "$scratch/$1" "${@:2}"
}
under=()
