#!/usr/bin/env bash
# package.sh DEB SEED: installs the package and runs the unit's own command as its user. The system's folders are
# overlaid in a mount namespace, so the machine stays as it is.
set -euxo pipefail
[[ -v OVERLAID ]] || OVERLAID=1 exec unshare --mount "$0" "$@"
mount -t tmpfs layers /mnt
for folder in etc usr var; do
  mkdir /mnt/$folder /mnt/$folder.work
  mount -t overlay layer -o lowerdir=/$folder,upperdir=/mnt/$folder,workdir=/mnt/$folder.work /$folder
done
mount -t tmpfs run /run
cd /
unset YEARBOOK_DATA
export PATH=/usr/sbin:/usr/bin:/sbin:/bin

dpkg --path-include='/usr/share/*' --install "$1"
unit=/lib/systemd/system/yearbook.service
[[ -L /etc/systemd/system/multi-user.target.wants/yearbook.service ]]
[[ -z $(systemd-analyze verify --man=no $unit 2>&1) ]]
cp /usr/share/doc/yearbook/examples/browser.conf /mnt
cat $unit /mnt/browser.conf >/mnt/with-browser.service
[[ -z $(systemd-analyze verify --man=no /mnt/with-browser.service 2>&1) ]]
# In tenths.
systemd-analyze security --offline=true --threshold=19 --no-pager $unit | tail -n 1
zgrep -q 'yearbook\\-backup' /usr/share/man/man1/yearbook.1.gz
bash -c 'source /usr/share/bash-completion/completions/yearbook && complete -p yearbook'

printf '[crawl]\nmin_delay = "0s"\nmin_free = "1MB"\n[backup]\nto = "/var/backups/yearbook"\n' >/var/lib/yearbook/yearbook.toml
read -ra command < <(sed -n 's/^ExecStart=//p' $unit)
env -i PATH="$PATH" "$(sed -n 's/^Environment=//p' $unit)" YEARBOOK_LISTEN=127.0.0.1:0 \
  setpriv --reuid yearbook --regid yearbook --clear-groups --no-new-privs "${command[@]}" 2>/mnt/log &
server=$!
trap 'kill $server 2>/dev/null; cat /mnt/log' EXIT
logs() { timeout 60 sh -c "until grep -q '$1' /mnt/log; do sleep 0.1; done"; }
logs 'readers must sign in'
[[ $(stat -c %U /proc/$server) == yearbook ]]
[[ $(curl -s --noproxy '*' -o /dev/null -w '%{http_code}' "$(grep -om1 'http://127[^ ]*' /mnt/log)") == 401 ]]
yearbook crawl "$2"
yearbook search dues | grep -q fees.pdf
kill -HUP $server
logs 'reading the settings'
kill $server && wait $server

# With the service stopped, root leaves nothing that it could not change.
yearbook crawl
[[ -x /usr/lib/yearbook/yearbook-browser ]]
yearbook hide "$2/0" --reason asked
[[ -z $(find /var/lib/yearbook /var/backups/yearbook ! -user yearbook ! -name yearbook.toml) ]]
dpkg --install "$1"
yearbook verify
dpkg --purge yearbook
[[ ! -e /usr/bin/yearbook && -s /var/backups/yearbook/manifest.json && -n $(ls /var/lib/yearbook/warcs) ]]
trap - EXIT
