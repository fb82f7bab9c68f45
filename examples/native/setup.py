"""Build both consumers with `python setup.py build_ext --inplace`."""

from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

import chmm

include = chmm.get_include()
monitor = Extension("cython_monitor", ["cython_monitor.pyx"], include_dirs=[include])
setup(
    name="chmm-native-examples",
    ext_modules=[
        Extension("c_decoder", ["c_decoder.c"], include_dirs=[include]),
        # Cython finds an installed chmm by itself, but not every kind of editable install.
        *cythonize(monitor, include_path=[str(Path(include).parents[1])]),
    ],
)
