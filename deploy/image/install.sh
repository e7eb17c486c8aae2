#!/usr/bin/env bash
# The image's last stage: installs what build.sh left beside this script, and makes the user.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")"

apt-get -q update
DEBIAN_FRONTEND=noninteractive \
    apt-get -q -y --no-install-recommends install ./c32_*.deb curl fonts-dejavu-core
apt-get clean
rm -rf /var/lib/apt/lists/*
cp -a root/. /

groupadd --gid 10001 c32
useradd --uid 10001 --gid c32 --home-dir /var/lib/c32 --shell /usr/sbin/nologin c32
install -d -o c32 -g c32 -m 0700 /var/lib/c32
