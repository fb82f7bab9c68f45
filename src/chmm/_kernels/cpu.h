/* Which x86 extensions both the processor and the operating system support. */
#ifndef CHMM_CPU_H
#define CHMM_CPU_H

#if defined(_MSC_VER) && defined(_M_X64) && !defined(_M_ARM64EC)
#include <intrin.h>
static void chmm_cpuid(unsigned leaf, unsigned *r) { __cpuidex((int *)r, (int)leaf, 0); }
static unsigned chmm_saved_state(void) { return (unsigned)_xgetbv(0); }
#define CHMM_X86
#elif defined(__x86_64__)
#include <cpuid.h>
static void chmm_cpuid(unsigned leaf, unsigned *r) { __cpuid_count(leaf, 0, r[0], r[1], r[2], r[3]); }
static unsigned chmm_saved_state(void) {
    unsigned low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
}
#define CHMM_X86
#endif

/* 0 for the baseline or another architecture, 1 for AVX2 with FMA, 2 for AVX-512.
 * That means F, DQ, CD, BW and VL, since MSVC may use any of them. */
static int chmm_x86_level(void) {
#ifdef CHMM_X86
    const unsigned fma_xsave_avx = 1u << 12 | 1u << 27 | 1u << 28;
    const unsigned avx512 = 1u << 16 | 1u << 17 | 1u << 28 | 1u << 30 | 1u << 31;
    unsigned r[4], state;
    chmm_cpuid(0, r);
    if (r[0] < 7) return 0;
    chmm_cpuid(1, r);
    if ((r[2] & fma_xsave_avx) != fma_xsave_avx) return 0;
    state = chmm_saved_state();
    chmm_cpuid(7, r);
    if ((state & 0x6) != 0x6 || !(r[1] & 1u << 5)) return 0;
    return (state & 0xe0) == 0xe0 && (r[1] & avx512) == avx512 ? 2 : 1;
#else
    return 0;
#endif
}

#endif
