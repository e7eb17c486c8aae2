# shellcheck shell=bash
# Installs what c32 needs. To be sourced, in the root of the checkout.
# CUDA is left to the user: the build takes it where it finds it.

PRODUCT_PACKAGES=(
    gcc libc6-dev cmake ninja-build pkg-config ca-certificates
    protobuf-c-compiler libprotobuf-c-dev libuv1-dev libxxhash-dev libjansson-dev
    libfftw3-dev libopenblas-dev liblapacke-dev
    libcairo2-dev fonts-dejavu-core libsndfile1-dev libmatio-dev libhdf5-dev
    libarchive-dev libcsv-dev python3-dev
)
TEST_PACKAGES=(
    g++ git groff-base openssl protobuf-compiler libcmocka-dev libmpc-dev python3-venv dpkg-dev file
)
FUZZ_PACKAGES=(clang libclang-rt-dev)
LINT_PACKAGES=(clang-format clang-tidy shellcheck)

OLDEST_NNG=1.7
CONDA_NNG=1.11
deps=$PWD/.deps
unavailable_tools=() # those that there is no way to install here, so their tests may be skipped

fail() {
    echo "deploy/dev: $*" >&2
    exit 1
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        fail "there is no sudo here; as root, run: $*"
    fi
}

apt_updated=false
apt_update() {
    $apt_updated || as_root apt-get -q update
    apt_updated=true
}

# apt_install PACKAGE...
apt_install() {
    if ! command -v apt-get >/dev/null; then
        echo "deploy/dev: there is no apt here; assuming the equivalents of: $*" >&2
        return
    fi
    local package missing=()
    for package; do
        dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    apt_update
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get -q -y --no-install-recommends install "${missing[@]}"
}

cmake_finds_nng() {
    local folder status=0
    folder=$(mktemp -d)
    printf 'cmake_minimum_required(VERSION 3.22)\nproject(p C)\nfind_package(nng %s REQUIRED)\n' \
        "$OLDEST_NNG" >"$folder/CMakeLists.txt"
    cmake -G Ninja -S "$folder" -B "$folder/build" >/dev/null 2>&1 || status=1
    rm -r "$folder"
    return $status
}

apt_has_nng() {
    command -v apt-get >/dev/null || return 1
    apt_update
    local version
    version=$(LC_ALL=C apt-cache policy libnng-dev | sed -n 's/^ *Candidate: \([0-9].*\)/\1/p')
    dpkg --compare-versions "$version" ge "$OLDEST_NNG"
}

conda_tool() {
    command -v micromamba || command -v mamba || command -v conda
}

# conda_install FOLDER PACKAGE...: fails where there is no conda tool.
# The packages are unpacked here too, because only those copies have the licences that we pass on.
conda_install() {
    local tool
    tool=$(conda_tool) &&
        CONDA_PKGS_DIRS=$deps/packages "$tool" create --yes --quiet --prefix "$deps/$1" \
            --override-channels --channel conda-forge "${@:2}"
}

# The system's if it is new enough, else conda-forge's. Failing both, CMake builds one from source.
install_nng() {
    export CMAKE_PREFIX_PATH=${CMAKE_PREFIX_PATH:+$CMAKE_PREFIX_PATH:}$deps/nng
    if cmake_finds_nng; then
        return
    elif apt_has_nng; then
        apt_install libnng-dev libmbedtls-dev
    elif ! conda_install nng "nng=$CONDA_NNG"; then
        apt_install libmbedtls-dev
    fi
}

install_python_tools() {
    local venv=$deps/venv
    if ! cmp -s deploy/requirements.txt "$venv/requirements.txt"; then
        python3 -m venv "$venv"
        "$venv/bin/pip" install --quiet --disable-pip-version-check -r deploy/requirements.txt
        cp deploy/requirements.txt "$venv"
    fi
    export PATH=$venv/bin:$PATH
}

install_deployment_tools() {
    export PATH=$PATH:$deps/tools/bin
    if command -v helm >/dev/null && command -v docker-compose >/dev/null; then
        return
    elif conda_tool >/dev/null; then
        conda_install tools kubernetes-helm docker-compose
    else
        unavailable_tools+=(helm docker-compose)
    fi
}

install_for_product() {
    apt_install "${PRODUCT_PACKAGES[@]}"
    install_nng
}

install_for_tests() {
    install_for_product
    apt_install "${TEST_PACKAGES[@]}"
    install_python_tools
    install_deployment_tools
}

install_for_fuzzers() {
    apt_install "${FUZZ_PACKAGES[@]}"
}

install_for_linters() {
    apt_install "${LINT_PACKAGES[@]}"
}
