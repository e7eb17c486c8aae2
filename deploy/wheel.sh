#!/usr/bin/env bash
# usage: wheel.sh FOLDER
# Leaves in FOLDER a wheel that carries every library that it needs, except NVIDIA's.
# `deploy/dev wheel` installs the tools for this, and then calls it.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$1"

pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir "$work/built" \
    "$(dirname "${BASH_SOURCE[0]}")/../client/python"
auditwheel repair --exclude libcuda.so.1 --wheel-dir "$work/repaired" "$work"/built/*.whl
wheel unpack --dest "$work" "$work"/repaired/*.whl

# auditwheel counts on every system to have a few libraries, such as X11's, which servers lack.
libraries=$(echo "$work"/c32-*/c32.libs)
ldd "$libraries"/* | awk '$3 ~ /^\/(usr\/)?lib/ { print $3 }' | sort -u |
    grep -vE '/lib(c|m|dl|pthread|resolv|rt|gcc_s|stdc\+\+|z)\.so' | xargs -r cp -Lt "$libraries"
for library in "$libraries"/*; do
    # shellcheck disable=SC2016 # the loader expands it
    patchelf --force-rpath --set-rpath '$ORIGIN' "$library"
done

# auditwheel has copied in the system's libraries, as NAME-HASH.so.VERSION, but not their licences.
licenses=$(echo "$work"/c32-*/c32-*.dist-info)/licenses
for library in "$libraries"/*; do
    name=$(basename "$library" | sed -E 's/-[0-9a-f]{8}\././')
    package=$(dpkg-query --search "*/$name" | sed 's/:.*//; q')
    install -D -m 644 "/usr/share/doc/$package/copyright" "$licenses/$package/copyright"
done
cp -rL /usr/share/common-licenses "$licenses"
wheel pack --dest-dir "$1" "$work"/c32-*/
