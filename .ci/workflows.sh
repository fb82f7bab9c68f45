#!/usr/bin/env bash
# The GitHub workflows, cibuildwheel's configuration and these scripts are well formed.
source "$(dirname "$0")/common.sh"

make_venv .venv/created
apt_install shellcheck qemu-user
shellcheck --severity=warning --external-sources --source-path=SCRIPTDIR .ci/run .ci/*.sh

# The x86-64 build is static, so an Arm host can emulate it.
conda_install actionlint --platform linux-64 --no-deps actionlint
emulator=()
[[ $HOST == x86_64 ]] || emulator=(qemu-x86_64)
"${emulator[@]}" "$TOOLS/actionlint/bin/actionlint" .github/workflows/*.yml

python3 -m venv --without-pip "$WORK/venv"
pip_install "$WORK/venv/bin/python" cibuildwheel
for target in linux:x86_64,aarch64 macos:x86_64,arm64 windows:AMD64; do
    "$WORK/venv/bin/cibuildwheel" --print-build-identifiers \
        --platform "${target%:*}" --archs "${target#*:}"
done > "$WORK/builds"
for build in {cp311,cp312,cp314t}-{{many,musl}linux_{x86_64,aarch64},macosx_{x86_64,arm64},win_amd64}; do
    grep -x "$build" "$WORK/builds" || { echo "$build is not built"; exit 1; }
done
