#!/usr/bin/env bash
# usage: build.sh FOLDER [cuda|cpu]
# The image's first stage: leaves in FOLDER all that install.sh needs, and that script too.
set -euo pipefail
mkdir -p "$1/root"
staged=$(realpath "$1")
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
# shellcheck source=deploy/dependencies.sh
source deploy/dependencies.sh

install_for_product
apt_install dpkg-dev file
fftw=ON
if [[ ${2-} == cuda ]]; then fftw=OFF; fi # so that the image holds no FFTW, which is under the GPL
cmake -G Ninja -B build -DC32_TESTS=OFF -DC32_FFTW=$fftw
cmake --build build
cpack --config build/CPackConfig.cmake -G DEB -B build
cp build/c32_*.deb deploy/image/install.sh "$staged"

# People's own kernels may include the toolkit's headers, which NVIDIA's runtime images lack.
if [[ -f build/lib/c32/cuda.so ]]; then
    cp -a --parents "$(realpath /usr/local/cuda/include)" "$staged/root"
fi
