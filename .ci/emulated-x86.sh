#!/usr/bin/env bash
# The right kernels are chosen, and pass, without AVX-512 and without AVX2.
source "$(dirname "$0")/common.sh"
source .ci/emulation.sh

emulate x86_64 avx512,avx2,sse2
# QEMU warns of each feature that it cannot emulate, unless it is taken out.
haswell=Haswell-noTSX,-pcid,-x2apic,-tsc-deadline,-invpcid
emulated_tests x86_64 $haswell avx2 --seconds 30 "$@"
emulated_tests x86_64 $haswell,-avx2 sse2 --seconds 20 "$@"
