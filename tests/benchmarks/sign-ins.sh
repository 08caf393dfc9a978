#!/bin/bash
# Signs in to a private DokuWiki, and to a site behind SimpleSAMLphp, whose sessions keep ending. Fails unless each is
# captured whole and left unchanged, and a wrong password is sent at most twice.
# Needs dokuwiki, simplesamlphp, php-cli, nginx, openssl, jq and python3.11-doc.
# shellcheck source=tests/benchmarks/loopback.sh
. "$(dirname "$0")/loopback.sh"
# shellcheck source=tests/benchmarks/articles.sh
. "$(dirname "$0")/articles.sh"
ARTICLES=12
# shellcheck source=tests/benchmarks/wiki-servers.sh
. "$(dirname "$0")/wiki-servers.sh"
password='correct horse & 3'

# crawl NAME SEED FORM PASSWORD
crawl() {
  archive "$1" status >/dev/null
  printf 'browser = false\nca_file = "%s"\n[host."127.0.0.1".login]\nurl = "%s"\nusername = "archive"\npassword = "%s"\n' \
    "$scratch/cert.pem" "$3" "$4" >>"$scratch/$1/yearbook.toml"
  : >"$scratch/passwords"
  "$program" --data "$scratch/$1" crawl "$2" >&2 || true
}

# trial NAME SEED FORM PATTERN: PATTERN matches the URL of each article.
trial() {
  crawl "$1" "$2" "$3" "$password"
  local sign_ins found verdict tries
  sign_ins=$(wc -l <"$scratch/passwords")
  found=$(awk '$2 == 200 { print $4 }' "$scratch/$1"/crawls/*/crawl.log | grep -E "$4" | sort -u | wc -l)
  verdict=$(archive "$1" report --json | jq -r '[.verdict, .reasons[].what] | join("; ")')
  crawl "$1" "$2" "$3" wrong
  tries=$(wc -l <"$scratch/passwords")
  echo "$1: $found of $ARTICLES articles, $sign_ins sign-ins, $tries with a wrong password; $verdict"
  ((found == ARTICLES && sign_ins > 1 && tries <= 2))
  archive "$1" report --json | jq -e '.pages.removed == 0 and any(.findings[]; .variant == "failed")' >/dev/null
  [[ $(zcat "$scratch/$1"/warcs/*.gz | cat - "$scratch/$1"/crawls/*/crawl.log | grep -ac 'correct.horse') == 0 ]]
}

openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=sso -addext subjectAltName=IP:127.0.0.2 \
  -addext basicConstraints=CA:FALSE -keyout "$scratch/key.pem" -out "$scratch/cert.pem" 2>/dev/null
# Each server notes the passwords that it gets, and all sessions end at every Nth request that has one.
mkdir -p "$scratch/sessions"
cat >"$scratch/before.php" <<PHP
<?php
if (isset(\$_POST['p']) || isset(\$_POST['password'])) file_put_contents('$scratch/passwords', "\n", FILE_APPEND);
function expire_every(\$requests) {
  file_put_contents('$scratch/requests', '.', FILE_APPEND);
  if (filesize('$scratch/requests') % \$requests == 0) array_map('unlink', glob('$scratch/{sessions/*,doku/data/meta/_htcookiesalt*}', GLOB_BRACE));
}
if (\$_SERVER['SCRIPT_NAME'] == '/doku.php' && str_starts_with(\$_GET['id'] ?? '', 'topic') && count(\$_GET) == 1) expire_every(5);
PHP
mkdir -p "$scratch/php"
printf 'auto_prepend_file = %s\nsession.save_path = %s\ndisplay_errors = off\n' "$scratch/before.php" "$scratch/sessions" >"$scratch/php/own.ini"

PHP_INI_SCAN_DIR=:$scratch/php && export PHP_INI_SCAN_DIR
start_dokuwiki
sed -i "s/\['useacl'\] = 0/['useacl'] = 1/" "$doku/conf/local.php"
printf '*\t@ALL\t0\n*\t@user\t16\n' >"$doku/conf/acl.auth.php"
echo "archive:$(printf %s "$password" | md5sum | cut -c-32):Archive:archive@campus.test:user" >"$doku/conf/users.auth.php"

saml=$scratch/saml
mkdir -p "$saml/metadata" "$saml/site"
ln -s /usr/share/simplesamlphp/www "$saml/site/saml"
cat >"$saml/config.php" <<PHP
<?php
\$is_provider = \$_SERVER['SERVER_PORT'] == 8104;
\$config = [
  'baseurlpath' => \$is_provider ? 'https://127.0.0.2:8443/saml/' : 'http://127.0.0.1:8103/saml/',
  'certdir' => '$scratch/', 'tempdir' => '$saml/tmp', 'metadatadir' => '$saml/metadata/', 'secretsalt' => 'salt',
  'attributenamemapdir' => '/etc/simplesamlphp/attributemap/', 'logging.handler' => 'errorlog', 'timezone' => 'UTC',
  'enable.saml20-idp' => true, 'module.enable' => ['exampleauth' => true], 'store.type' => 'phpsession',
  'metadata.sources' => [['type' => 'flatfile']], 'session.phpsession.cookiename' => 'SimpleSAML',
];
if (\$is_provider) \$_SERVER = ['HTTPS' => 'on', 'SERVER_PORT' => 8443] + \$_SERVER;
PHP
cat >"$saml/authsources.php" <<PHP
<?php
\$config = [
  'site' => ['saml:SP', 'entityID' => 'urn:site', 'idp' => 'urn:provider'],
  'people' => ['exampleauth:UserPass', 'archive:$password' => ['uid' => ['archive']]],
];
PHP
echo "<?php \$metadata['urn:provider'] = ['host' => '__DEFAULT__', 'auth' => 'people', 'privatekey' => 'key.pem',
  'certificate' => 'cert.pem'];" >"$saml/metadata/saml20-idp-hosted.php"
echo "<?php \$metadata['urn:provider'] = ['certificate' => 'cert.pem',
  'SingleSignOnService' => 'https://127.0.0.2:8443/saml/saml2/idp/SSOService.php'];" >"$saml/metadata/saml20-idp-remote.php"
echo "<?php \$metadata['urn:site'] = ['AssertionConsumerService' =>
  'http://127.0.0.1:8103/saml/module.php/saml/sp/saml2-acs.php/site'];" >"$saml/metadata/saml20-sp-remote.php"
cat >"$saml/site/index.php" <<PHP
<?php
if (parse_url(\$_SERVER['REQUEST_URI'], PHP_URL_PATH) != '/') exit(http_response_code(404) ? '' : '');
expire_every(7);
require '/usr/share/simplesamlphp/lib/_autoload.php';
\$source = new SimpleSAML\Auth\Simple('site');
\$source->requireAuth();
echo '<title>Policies</title><a href="', htmlspecialchars(\$source->getLogoutURL()), '">Sign out</a>';
foreach (range(0, $ARTICLES - 1) as \$number) echo "<a href='/?topic=\$number'>Topic \$number</a>";
echo '<p>', file_get_contents('$saml/text' . (int) (\$_GET['topic'] ?? 0));
PHP
for ((number = 0; number < ARTICLES; number++)); do article "$number" 12 >"$saml/text$number"; done
for port in 8103 8104; do SIMPLESAMLPHP_CONFIG_DIR=$saml background php -S 127.0.0.1:$port -t "$saml/site"; done
nginx_with "server { listen 127.0.0.2:8443 ssl; ssl_certificate $scratch/cert.pem; ssl_certificate_key $scratch/key.pem;
  location / { proxy_pass http://127.0.0.1:8104; proxy_set_header Host \$http_host; } }"
sleep 1

state() { (cd "$doku" && find conf data/{pages,attic,media} data/meta/*.changes -type f -exec cksum {} + | sort); }
before=$(state)
trial dokuwiki http://127.0.0.1:8101/ 'http://127.0.0.1:8101/doku.php?do=login' '/doku\.php\?id=topic[0-9]+$'
[[ $(state) == "$before" ]]
trial simplesamlphp http://127.0.0.1:8103/ https://127.0.0.2:8443/saml/module.php/core/loginuserpass.php '/\?topic=[0-9]+$'
[[ $(grep -c 'as_logout\|SingleLogout' "$scratch/servers.log") == 0 ]]
echo "Both are whole and unchanged."
