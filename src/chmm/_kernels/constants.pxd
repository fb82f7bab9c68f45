# Cython has no floating-point constants of its own, so each C name here is the literal.
# docs/mathematics.md derives the guard's bounds.

cdef extern from *:
    const double LN2 "0.6931471805599453"
    # The high part has few enough digits that its product with an exponent is exact.
    const double LN2_HIGH "0.6931471803691238"
    const double LN2_LOW "1.9082149292705877e-10"

    const double MIXING "0x1p-100"  # transitions this large keep every state alive
    const double LEAST_TOTAL "0x1p-400"  # of a state vector, between two rescalings
    const double LEAST_EXACT "0x1p-300"  # a state this large cannot underflow in one step,
    const double FAINT "0x1p-350"  # if no factor is between zero and this
    const double LOG_FAINT "(-242.0)"
    const double SPECK "0x1p-600"  # the fast form may drop anything smaller
    const double LEAST_FOLDED "0x1p-900"  # a posterior that a family is given
    const double FIRST_FLOOR "0x1p-500"  # 2^60 times the loss of 2^40 specks

    const double SEAM_TOLERANCE "0x1p-44"
    const double NEGLIGIBLE "0x1p-70"  # posteriors this small need not agree at a seam
    const double VITERBI_DEPTH "0x1p+12"  # see traceback.pxi
