#!/usr/bin/env bash
# Runs in a Debian system that systemd has just booted. /trial has the package, its next version, and a site to crawl.
set -euxo pipefail
cd /trial
logs() { timeout 60 sh -c "until [ \$(journalctl -u yearbook | grep -c '$1') -ge ${2:-1} ]; do sleep 0.2; done"; }
main_process() { systemctl show --property MainPID --value yearbook; }
trap 'journalctl --no-pager -u yearbook' ERR
# A page's script asks for this, so it runs while Chromium has that page open.
mkdir site/cgi-bin
install /dev/stdin site/cgi-bin/courses <<'CGI'
#!/bin/sh
for process in $(pgrep -u yearbook -f type=renderer); do cp "/proc/$process/status" /trial/renderer; done
printf 'Content-Type: text/plain\r\n\r\nZymurgy'
CGI
busybox httpd -p 127.0.0.1:8000 -h site

dpkg --path-include='/usr/share/*' --install first.deb
systemctl is-enabled yearbook
logs 'readers must sign in'
first=$(main_process)
[[ $(stat -c %U "/proc/$first") == yearbook ]]
grep -q '^Seccomp:.2' "/proc/$first/status"
[[ $(busybox wget -O /dev/null http://127.0.0.1:8080/ 2>&1) == *' 401 '* ]]

unit=/lib/systemd/system/yearbook.service
[[ -z $(systemd-analyze verify --man=no $unit 2>&1) ]]
# In tenths.
systemd-analyze security --threshold=19 --no-pager yearbook | tail -n 1
zgrep -q 'yearbook\\-backup' /usr/share/man/man1/yearbook.1.gz
bash -c 'source /usr/share/bash-completion/completions/yearbook && complete -p yearbook'
[[ $(dpkg-deb --field first.deb Recommends) == 'chromium-headless-shell | chromium, tesseract-ocr, poppler-utils' ]]

printf '[crawl]\nmin_delay = "0s"\nmin_free = "1MB"\n[backup]\nto = "/var/backups/yearbook"\n' >/var/lib/yearbook/yearbook.toml
systemctl reload yearbook
logs 'reading the settings'
# The service does this work, and reads the PDF file in a child process, inside the unit's restrictions.
yearbook crawl http://127.0.0.1:8000/
[[ $(yearbook search dues) == *fees.pdf* ]]
# With no setting, it opens the page in Chromium, whose sandbox adds a PID namespace and a filter of system calls.
[[ $(yearbook search zymurgy) == *courses.html* ]]
filters() { awk '/^Seccomp_filters:/ { print $2 }' "$1"; }
(($(filters renderer) > $(filters "/proc/$first/status") && $(grep ^NSpid: renderer | wc -w) > 2))
# The check of the replay ran inside the restrictions too.
zgrep -aq '^WARC-Target-URI: urn:view:' /var/lib/yearbook/warcs/*.warc.gz
# The service has Tesseract read a scan, also inside the restrictions.
logs 'OCR has read 1 scanned page'
[[ $(yearbook search sabbatical) == *scan.pdf* ]]
yearbook backup
[[ -s /var/backups/yearbook/manifest.json && $(main_process) == "$first" ]]

dpkg --install next.deb
logs 'readers must sign in' 2
[[ $(main_process) != "$first" && $(yearbook search dues) == *fees.pdf* ]]

# With the service stopped, root leaves nothing that it could not change.
systemctl stop yearbook
[[ $(systemctl show --property Result --value yearbook) == success ]]
yearbook crawl
yearbook hide http://127.0.0.1:8000/index.html --reason asked
[[ -z $(find /var/lib/yearbook /var/backups/yearbook ! -user yearbook ! -name yearbook.toml) ]]
yearbook verify

systemctl start yearbook
dpkg --purge yearbook
[[ $(systemctl is-active yearbook) == inactive && -z $(pgrep -u yearbook) ]]
[[ ! -e /usr/bin/yearbook && -s /var/backups/yearbook/manifest.json && -n $(ls /var/lib/yearbook/warcs) ]]
echo 'the trial has passed'
