#!/usr/bin/env bash
# In a bare system, from `./dev install-check rootless`: with neither root nor conda, the README's
# commands work in a clone, and pip and uv install from its URL.
set -euxo pipefail
export SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt
python3 -m venv environment
environment/bin/pip install --quiet uv
environment/bin/uv tool install git+file:///srv/stoker.git
.local/bin/stoker demo --stop-at 20
environment/bin/pip install git+file:///srv/stoker.git
environment/bin/stoker demo --stop-at 20

git clone --quiet file:///srv/stoker.git
cd stoker
./dev demo --stop-at 20
./dev test
