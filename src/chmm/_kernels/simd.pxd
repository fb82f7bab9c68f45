from libc.stdint cimport int32_t


cdef extern from "simd.h" nogil:
    ctypedef struct vec:
        pass

    enum:
        WIDTH  # doubles in a vector: 2, 4 or 8
        REGISTERS
        LOOKUP_LIMIT  # the largest table that `lookup` reads from registers
        MOST_KEYS  # and that `look_up_pair` does

    vec load "v_load"(const double* source)
    void store "v_store"(double* target, vec a)
    # These touch only the first `count` doubles; the rest load as zero.
    vec load_some "v_load_some"(const double* source, int count)
    void store_some "v_store_some"(double* target, vec a, int count)
    # Adds the first `count` doubles, or more, to memory that was written a moment ago.
    void add_to "v_add_to"(double* target, vec a, int count)
    # A store to whole, aligned cache lines that bypasses the cache, and the fence that ends them.
    void stream "v_stream"(double* target, vec a)
    void end_streams "v_end_streams"()
    vec splat "v_splat"(double value)
    vec gather "v_gather"(const double* table, const int32_t* indices)
    vec lookup "v_lookup"(const double* table, int size, vec keys)
    # Two vectors of keys as one, and their values. The table holds the low 32 bits of MOST_KEYS
    # doubles, then the high ones. `size` bounds the keys, and half the table is quicker.
    vec key_pair "v_key_pair"(const vec* keys)
    void look_up_pair "v_look_up_pair"(const double* table, int size, vec keys, vec* values)
    void prefetch "v_prefetch"(const void* address)
    void transpose "v_transpose"(vec* rows)  # WIDTH rows, in place

    vec add "v_add"(vec a, vec b)
    # The same sum on the multiply-add units, where a processor has those apart from its adders.
    vec add_by_multiplier "v_add_by_multiplier"(vec a, vec b)
    vec sub "v_sub"(vec a, vec b)
    vec mul "v_mul"(vec a, vec b)
    vec div "v_div"(vec a, vec b)
    vec fma "v_fma"(vec a, vec b, vec c)  # a * b + c
    # Instruction sets disagree on NaN here, so never rely on the result for one.
    vec larger "v_max"(vec a, vec b)
    vec smaller "v_min"(vec a, vec b)
    vec magnitude "v_abs"(vec a)
    vec nearest "v_round"(vec a)  # exact below 2^51

    vec if_less "v_if_less"(vec a, vec b, vec then, vec otherwise)
    vec if_equal "v_if_equal"(vec a, vec b, vec then, vec otherwise)
    bint any_less "v_any_less"(vec a, vec b)
    double sum_of "v_sum"(vec a)
    double largest_of "v_largest"(vec a)

    vec pow2 "v_pow2"(vec k)  # 2^k for whole k up to 1023; zero below -1022
    vec sixteenth "v_sixteenth"(const double* table, vec rounded)
    vec times_pow2 "v_times_pow2"(vec a, vec k)  # a * 2^floor(k), for k in whole sixteenths
    # For a positive, normal a: a = mantissa * 2^exponent, with the mantissa in [1, 2).
    vec exponent_of "v_exponent"(vec a)
    vec mantissa_of "v_mantissa"(vec a)
    vec from_int64 "v_from_int64"(vec bits)
    vec to_int64 "v_to_int64"(vec a)  # for whole a in [0, 2^52)
