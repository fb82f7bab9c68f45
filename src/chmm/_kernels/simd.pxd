from libc.stdint cimport int32_t


cdef extern from "simd.h" nogil:
    ctypedef struct vec:
        pass

    const double ROUNDER "V_ROUNDER"

    enum:
        WIDTH  # doubles in a vector: 2, 4 or 8
        REGISTERS
        LOOKUP_LIMIT  # the largest table that `lookup` reads from registers
        MOST_KEYS  # and that `look_up_pair` does

    vec load "v_load"(const double* source)
    vec load_once "v_load_once"(const double* source)  # for a value with several uses
    void store "v_store"(double* target, vec a)
    # These touch only the first `count` doubles; the rest load as zero.
    vec load_some "v_load_some"(const double* source, int count)
    void store_some "v_store_some"(double* target, vec a, int count)
    # A store to whole, aligned cache lines that bypasses the cache. Other threads see it after the
    # next atomic operation, which the engine does before it hands any result on.
    void stream "v_stream"(double* target, vec a)
    # Adds the first `count` doubles, or more, to memory that was written a moment ago.
    void add_to "v_add_to"(double* target, vec a, int count)
    vec splat "v_splat"(double value)
    vec gather "v_gather"(const double* table, const int32_t* indices)
    vec lookup "v_lookup"(const double* table, int size, vec keys)
    # Two vectors of keys as one, and their values. The table holds the low 32 bits of MOST_KEYS
    # doubles, then the high ones. `size` bounds the keys, and half the table is quicker.
    vec key_pair "v_key_pair"(const vec* keys)
    # For int64 keys below 2^32: both in each place, and the larger. A high half stays non-zero.
    vec join_keys "v_join_keys"(vec low, vec high)
    vec larger_keys "v_larger_keys"(vec a, vec b)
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
    vec fnma "v_fnma"(vec a, vec b, vec c)  # c - a * b
    # Instruction sets disagree on NaN here, so never rely on the result for one.
    vec larger "v_max"(vec a, vec b)
    vec smaller "v_min"(vec a, vec b)
    vec magnitude "v_abs"(vec a)
    vec nearest "v_round"(vec a)  # exact below 2^51

    vec if_less "v_if_less"(vec a, vec b, vec then, vec otherwise)
    vec if_equal "v_if_equal"(vec a, vec b, vec then, vec otherwise)
    bint any_less "v_any_less"(vec a, vec b)
    double sum_of "v_sum"(vec a)
    vec sums_of "v_sums"(const vec* rows)  # of WIDTH rows, side by side
    double largest_of "v_largest"(vec a)

    vec pow2 "v_pow2"(vec k)  # 2^k for whole k up to 1023; zero below -1022
    # 2^k, quickly. If LOOKUP_LIMIT allows a table of 2^(i / 16), k is in sixteenths and `rounded`
    # is k + ROUNDER / 16. Otherwise k is whole, and `rounded` is k + ROUNDER + 1023.
    vec power_of_two "v_power_of_two"(const double* sixteenths, vec rounded, vec k)
    # For a positive, normal a: a = mantissa * 2^exponent, with the mantissa in [1, 2).
    vec exponent_of "v_exponent"(vec a)
    vec mantissa_of "v_mantissa"(vec a)
    vec from_int64 "v_from_int64"(vec bits)
    vec to_int64 "v_to_int64"(vec a)  # for whole a in [0, 2^52)
