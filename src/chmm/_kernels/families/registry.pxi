# Every compiled family, by the name that its Python class asks for.

include "families/categorical.pxi"
include "families/gaussian.pxi"
include "families/student.pxi"
include "families/special.pxi"
include "families/linear.pxi"
include "families/counts.pxi"
include "families/pairs.pxi"
include "families/gamma.pxi"
include "families/von_mises.pxi"
include "families/precomputed.pxi"


cdef inline bint offer(
    const char* name, Part* part, const char* family, Fill fill, Fold fold
) noexcept nogil:
    if strcmp(name, family) != 0:
        return False
    part.fill = fill
    part.fold = fold
    return True


cdef bint find_family(const char* name, Part* part) noexcept nogil:
    return (
        offer(name, part, b"categorical", fill_categorical, fold_categorical)
        or offer(name, part, b"gaussian", fill_gaussian, fold_gaussian)
        or offer(name, part, b"mixture", fill_mixture, fold_mixture)
        or offer(name, part, b"student", fill_student, fold_student)
        or offer(name, part, b"poisson", fill_poisson, fold_poisson)
        or offer(name, part, b"multinomial", fill_multinomial, fold_multinomial)
        or offer(name, part, b"bernoulli", fill_bernoulli, fold_bernoulli)
        or offer(name, part, b"gamma", fill_gamma, fold_gamma)
        or offer(name, part, b"von_mises", fill_von_mises, fold_von_mises)
        or offer(name, part, b"precomputed", fill_precomputed, fold_nothing)
    )
