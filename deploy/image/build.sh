#!/usr/bin/env bash
# usage: build.sh FOLDER
# The image's first stage: leaves in FOLDER all that install.sh needs, and that script too.
set -euo pipefail
mkdir -p "$1/root"
staged=$(realpath "$1")
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
# shellcheck source=deploy/dependencies.sh
source deploy/dependencies.sh

install_for_product
apt_install dpkg-dev file
cmake -G Ninja -B build -DC32_TESTS=OFF
cmake --build build
cpack --config build/CPackConfig.cmake -G DEB -B build
cp build/c32_*.deb deploy/image/install.sh "$staged"

# People's own kernels may include the toolkit's headers, which NVIDIA's runtime images lack.
if [[ -f build/lib/c32/cuda.so ]]; then
    cp -a --parents "$(realpath /usr/local/cuda/include)" "$staged/root"
fi
