/* The little that the engine needs of the operating system. */
#ifndef CHMM_SYSTEM_H
#define CHMM_SYSTEM_H

#include <stdint.h>

typedef struct { void (*run)(void *); void *argument; } chmm_thread;

#ifdef _WIN32
#include <process.h>
#define WIN32_LEAN_AND_MEAN
#include <windows.h>

static inline int chmm_start(chmm_thread *thread) {
    return _beginthread(thread->run, 0, thread->argument) != (uintptr_t)-1;
}
static inline void chmm_sleep(long microseconds) { Sleep((DWORD)(microseconds / 1000)); }
static inline double chmm_microseconds(void) {
    LARGE_INTEGER ticks, frequency;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&frequency);
    return 1e6 * ticks.QuadPart / frequency.QuadPart;
}
static inline int chmm_replace(intptr_t *word, intptr_t from, intptr_t to) {
    return InterlockedCompareExchangePointer((void **)word, (void *)to, (void *)from)
        == (void *)from;
}
#define chmm_peek(word) (*(volatile intptr_t *)(word))
#define chmm_yield() SwitchToThread()
#define chmm_add(counter, amount) InterlockedExchangeAdd(counter, amount)
#define chmm_read(counter) InterlockedCompareExchange(counter, 0, 0)

#else
#include <pthread.h>
#include <sched.h>
#include <time.h>

static void *chmm_enter(void *thread) {
    ((chmm_thread *)thread)->run(((chmm_thread *)thread)->argument);
    return NULL;
}
static inline int chmm_start(chmm_thread *thread) {
    pthread_t id;
    pthread_attr_t attributes;
    int started;
    if (pthread_attr_init(&attributes)) return 0;
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    /* A family written in Python runs here too, and musl's default stack is tiny. */
    pthread_attr_setstacksize(&attributes, 8 << 20);
    started = pthread_create(&id, &attributes, chmm_enter, thread) == 0;
    pthread_attr_destroy(&attributes);
    return started;
}
static inline void chmm_sleep(long microseconds) {
    struct timespec pause = {0, microseconds * 1000};
    nanosleep(&pause, NULL);
}
static inline double chmm_microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e6 * now.tv_sec + 1e-3 * now.tv_nsec;
}
static inline int chmm_replace(intptr_t *word, intptr_t from, intptr_t to) {
    return __atomic_compare_exchange_n(word, &from, to, 0, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}
#define chmm_peek(word) __atomic_load_n(word, __ATOMIC_RELAXED)
#define chmm_yield() sched_yield()
#define chmm_add(counter, amount) __atomic_fetch_add(counter, amount, __ATOMIC_ACQ_REL)
#define chmm_read(counter) __atomic_load_n(counter, __ATOMIC_ACQUIRE)
#endif

/* Faulting in a fresh workspace 4 KB at a time can take longer than using it. */
#ifdef __linux__
#include <sys/mman.h>
#endif
static inline void chmm_prefer_large_pages(void *memory, size_t size) {
#ifdef MADV_HUGEPAGE
    size_t skip = -(size_t)memory % 4096;
    if (memory && size >= 4 << 20) madvise((char *)memory + skip, size - skip, MADV_HUGEPAGE);
#endif
}

/* The system may now take these pages back, and leave zeros, until they are next written.
 * Only whole large pages are offered, since it would split the others. */
static inline int chmm_offer_pages(void *memory, size_t size) {
#ifdef MADV_FREE
    size_t page = 2 << 20, skip = -(size_t)memory % page;
    return size >= skip && !madvise((char *)memory + skip, (size - skip) / page * page, MADV_FREE);
#else
    return 0;
#endif
}

#endif
