# Running chmm under QEMU, for either architecture on either host.
# shellcheck shell=bash disable=SC2034

# Debian's Python for another architecture, unpacked without touching the system's packages.
unpack_python() {
    local root=$1 options=(
        -qq -o "APT::Architecture=$2" -o "APT::Architectures=$2" -o APT::Sandbox::User=root
        -o "Dir::State=$WORK/apt" -o "Dir::State::status=$WORK/apt/status" -o "Dir::Cache=$WORK/apt"
    )
    mkdir -p "$WORK"/apt/{lists,archives}/partial "$root"
    touch "$WORK/apt/status"
    apt-get "${options[@]}" update
    apt-get "${options[@]}" install --download-only --no-install-recommends \
        python3 libpython3-dev libstdc++6 > /dev/null
    for package in "$WORK"/apt/archives/*.deb; do dpkg -x "$package" "$root"; done
    # Absolute links would lead out to the host's files.
    find "$root" -type l -lname '/*' -printf '%l\0%p\0' |
        while IFS= read -rd '' target && IFS= read -rd '' link; do ln -sfn "$root$target" "$link"; done
}

# emulate ARCHITECTURE SETS: build if need be, and set GUEST to QEMU's arguments for Python.
emulate() {
    apt_install qemu-user
    make_venv build .venv/group-test
    # These could force NumPy's BLAS onto instructions that the emulated processor lacks.
    unset OPENBLAS_CORETYPE OPENBLAS_L2_SIZE
    # Debian 12's QEMU gets NumPy's own AVX2 sorting wrong. chmm's AVX2 kernels still run.
    [[ $1 != x86_64 ]] || export NPY_DISABLE_CPU_FEATURES=X86_V3
    GUEST=("$PYTHON")
    [[ $1 != "$HOST" ]] || return 0

    local root=$TOOLS/root-$1 triple=$1-linux-gnu debian=arm64 version
    [[ $1 == aarch64 ]] || debian=amd64
    apt_install "gcc-${triple/_/-}" "libc6-dev-$debian-cross"
    [[ -e $root/complete ]] || unpack_python "$root" $debian
    version=$(readlink "$root/usr/bin/python3")
    if [[ ! -e $root/complete ]]; then
        "$PYTHON" -m pip install -q --upgrade --target "$root/site" --only-binary :all: \
            --platform "manylinux_2_28_$1" --python-version "${version#python}" numpy scipy pytest
        "$PYTHON" -m compileall -qq -j 0 "$root/usr/lib/$version"
        touch "$root/complete"
    fi

    enter_copy
    # The host's own headers come later on the command line, so these win.
    CC="$triple-gcc -I$root/usr/include/$version -I$root/site/numpy/_core/include" \
        CFLAGS="-DNDEBUG -idirafter $root/usr/include" LDSHARED="$triple-gcc -shared" \
        _PYTHON_HOST_PLATFORM=linux-$1 SETUPTOOLS_EXT_SUFFIX=.so build_with "$PYTHON" "$2"
    PYTHONPATH+=:$root/site
    GUEST=(-L "$root" "$root/usr/bin/$version")
}

# emulated_tests ARCHITECTURE PROCESSOR SET: the set must be the one chosen, and pass the tests.
emulated_tests() {
    local python=("qemu-$1" -cpu "$2" "${GUEST[@]}") files
    "${python[@]}" -c "import chmm; assert chmm.instruction_set() == '$3', chmm.instruction_set()"
    # The reference is too slow under emulation for the longest inputs.
    mapfile -t files < <(grep -lw simd tests/test_*.py | grep -v 'test_long\|test_threads')
    sliced_tests "${python[@]}" -- --kernels "$3" --cases 4 --no-children "${@:4}" "${files[@]}"
}
