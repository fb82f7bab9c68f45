#!/usr/bin/env bash
# Every module compiles and links against Python for Windows. Nothing is run.
source "$(dirname "$0")/common.sh"

apt_install gcc-mingw-w64-x86-64-win32
make_venv
conda_install python-windows --platform win-64 --no-deps python=3.12
python=$TOOLS/python-windows
"$PYTHON" -m pip install -q --no-compile --target "$WORK/site" --only-binary :all: \
    --platform win_amd64 --python-version 3.12 numpy
enter_copy
CC="x86_64-w64-mingw32-gcc -I$python/include -I$WORK/site/numpy/_core/include" \
    CFLAGS="-DMS_WIN64=" LDSHARED="x86_64-w64-mingw32-gcc -shared $python/python312.dll" \
    CHMM_CFLAGS="-O0 -Werror=incompatible-pointer-types -Werror=implicit-function-declaration" \
    _PYTHON_HOST_PLATFORM=mingw-x86_64 SETUPTOOLS_EXT_SUFFIX=.pyd build_with "$PYTHON" ""
find src -name '*.pyd' | sort
