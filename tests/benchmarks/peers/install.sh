# shellcheck shell=bash
# Sourced at the repository's root, before loopback.sh cuts the network. Installs what is missing.
peers=$PWD/target/peers

debian_packages() {
  dpkg --status "$@" &>/dev/null || { apt-get update -qq && apt-get install -qq -y "$@"; }
}

# python_peer NAME==VERSION...: a virtual environment with the name of the first.
python_peer() {
  local venv=$peers/${1%%==*}
  [[ -d $venv ]] || { python3 -m venv "$venv" && "$venv/bin/pip" install --quiet "$@" 'setuptools<81'; }
}

# OpenSearch, and the Python that reads pages for it.
search_peer() {
  python_peer cdxj-indexer==1.5.0 lxml==6.2.1
  [[ -d $peers/opensearch ]] ||
    micromamba create --quiet --yes --prefix "$peers/opensearch" --channel conda-forge opensearch=3.5.0
}

# peer_python SCRIPT WORD...: runs a script with that Python, and with the benchmarks' modules.
peer_python() {
  PYTHONPATH=$PWD/tests/benchmarks:$PWD/tests/benchmarks/peers "$peers/cdxj-indexer/bin/python" -B "$@"
}
