# What the stages share. Each stage sources this, and starts at the root of the repository.
# shellcheck shell=bash disable=SC2034
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

ROOT=$PWD
TOOLS=$ROOT/build/ci                # downloads, kept between runs
WORK=$TOOLS/$(basename "$0" .sh)    # this stage's own folder, emptied first
PYTHON=$ROOT/.venv/bin/python
QUICK=-O1                           # for stages that check packaging or the C API, not the kernels
HOST=$(uname -m)
rm -rf "$WORK"
mkdir -p "$WORK"
export PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore
unset CHMM_BUILD_ONLY CHMM_CFLAGS CHMM_LIMITED_API CHMM_SIMD PYTHONPATH

# Two stages run at once, and must not use the same installer together.
alone() { flock "$TOOLS/$1.lock" "${@:2}"; }

apt_install() {
    if ! dpkg-query -W -f '${Status}\n' "$@" 2>&1 | awk '!/ok installed/ { bad = 1 } END { exit bad }'; then
        alone apt apt-get -qq update
        DEBIAN_FRONTEND=noninteractive alone apt \
            apt-get -qq install --no-install-recommends "$@" > /dev/null
    fi
}

# conda_install NAME ARGUMENTS...: into $TOOLS/NAME.
conda_install() {
    if [[ ! -e $TOOLS/$1/complete ]]; then
        rm -rf "${TOOLS:?}/$1"
        alone conda micromamba create -q -y -p "$TOOLS/$1" -c conda-forge "${@:2}" > /dev/null
        touch "$TOOLS/$1/complete"
    fi
}

# pip_install PYTHON ARGUMENTS...
pip_install() { "$PYTHON" -m pip --python "$1" install -q --no-compile "${@:2}"; }

# make_venv TARGETS...: the Makefile's environment, with chmm built in place by default.
make_venv() { alone make make -s "${@:-build}"; }

# Enter a copy of the sources, to build them another way. Generated C is reused.
enter_copy() {
    mkdir -p "$WORK/tree/build"
    git ls-files -z --cached --others --exclude-standard |
        tar -c --null --ignore-failed-read -T - | tar -x -C "$WORK/tree"
    [[ ! -d build/cython ]] || cp -a build/cython "$WORK/tree/build"
    cd "$WORK/tree"
    export PYTHONPATH=$PWD/src
}

# build_with PYTHON SETS: in place, with only these instruction sets.
build_with() { CHMM_BUILD_ONLY=$2 "$1" setup.py -q build_ext --inplace > /dev/null; }

best_set() { "$PYTHON" -c 'import chmm; print(chmm.instruction_set())'; }

# sliced_tests COMMAND... -- ARGUMENTS...: pytest, with the options of slicing.py.
sliced_tests() {
    local command=()
    while [[ $1 != -- ]]; do command+=("$1"); shift; done
    PYTHONPATH=$ROOT/.ci${PYTHONPATH:+:$PYTHONPATH} \
        "${command[@]}" -m pytest -q -rfE -p slicing -p no:cacheprovider "${@:2}"
}

# run_demo_from REQUIREMENT...: in a new environment, $WORK/clean, and outside the checkout.
run_demo_from() {
    python3 -m venv --without-pip "$WORK/clean"
    pip_install "$WORK/clean/bin/python" "$@"
    (cd / && "$WORK/clean/bin/python" -I -m chmm.demo)
    "$WORK/clean/bin/python" -I -c '
from importlib.metadata import distributions
names = sorted(package.name for package in distributions())
assert names == ["chmm", "numpy"], names'
}
