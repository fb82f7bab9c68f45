# What the engine and the kernels share. Nothing here depends on the instruction set.

from libc.stdint cimport int32_t, int64_t, uint8_t

cdef enum:
    LANES = 16  # pieces that are stepped together
    SLICE = 8  # states that share a list of links
    RUN = 16  # steps between two rescalings, unless the model allows more
    GIL_WORTHY = 20_000  # cycles: getting the GIL back can cost more than shorter work
    SHORTEST_CUT = 400  # steps: a shorter sequence is quicker swept whole
    SMALL_TABLE = 32  # a table with at most this many keys is also stored by state

cdef enum Status:
    OK = 0
    OUT_OF_RANGE  # the fast form cannot vouch for its result; never leaves the kernel
    BAD_OBSERVATION
    STOPPED  # by a signal, or by an exception in a Python family
    NO_MEMORY

cdef enum Operation:
    SCORE
    STEP_SCORES
    FILTER  # for Viterbi, log δ up to a constant for each step
    FORWARD_TABLE
    PREDICTED_TABLE  # the forward table before each step's emission
    EMISSION_TABLE
    # The rest also sweep backward.
    POSTERIORS
    SEAMS  # only the posteriors at the two ends of each piece
    PAIRS
    COUNTS
    PATH

cdef enum Element:
    FLOAT64
    INT64
    FLOAT32
    INT32
    INT16
    INT8
    UINT64
    UINT32
    UINT16
    UINT8


# Probabilities in each form that a sweep can take.
cdef struct Weights:
    double* plain
    double* logs
    double* mantissas
    double* exponents


# The transitions in one direction: which sources each state sums over. Slice s serves the
# states from s * SLICE on, and owns entries starts[s] to starts[s + 1]. An entry holds one
# weight and one source for each state of its slice, with zero weights as padding.
cdef struct Links:
    Py_ssize_t* starts
    int32_t* sources  # NULL if dense: the kth entry of every slice then reads state k
    uint8_t* consecutive  # whether an entry's sources are neighbours, as along a diagonal
    Weights weights


# The values that a column of observations may take, besides NaN for a missing one.
cdef struct Support:
    double low
    double high
    bint whole


# Cache lines of the caller's that are needed soon: line k is line k // LANES of lane k % LANES.
cdef struct Upcoming:
    size_t firsts[2 * LANES]  # and each of them one line on
    size_t pitch  # bytes from one line of a lane to its next
    size_t row_bytes  # 0 if nothing is to be asked for
    size_t asked
    size_t stop


# Observations for a family to work on: up to `steps` from each lane, padded with zeros.
cdef struct Block:
    Py_ssize_t n_states
    Py_ssize_t steps
    const double* x  # [step][column][lane], from the part's first column
    Py_ssize_t x_stride
    bint missing  # whether any observation is NaN
    double highest  # the largest of them, if they are one column of whole numbers
    double* cells  # [step][state][lane]: log-densities to fill, or posteriors to fold
    Py_ssize_t stride
    double* scratch
    int64_t first[LANES]  # each lane's first row of the input
    Py_ssize_t count[LANES]  # and how many of its steps are real
    Upcoming* upcoming  # a long loop should prefetch these as it goes
    void* caller


cdef struct Part
ctypedef Status (*Fill)(const Part*, const Block*) noexcept nogil
ctypedef Status (*Fold)(const Part*, const Block*, double* statistics) noexcept nogil


# One emission family over a range of columns.
cdef struct Part:
    Fill fill
    Fold fold
    Py_ssize_t column
    Py_ssize_t n_columns
    Py_ssize_t size  # the family's own count: of symbols, of components
    const double* parameters
    Py_ssize_t statistics  # where its statistics begin
    void* family  # the Python object, if it is written in Python


cdef struct Model:
    Py_ssize_t n_states
    Weights start
    Weights end
    bint has_end
    const double* padding  # 0 for each state, then 1 up to a whole slice
    Links incoming
    Links outgoing
    const double* log_table  # dense only: log transitions as a table keyed by the next state
    bint mixing  # every transition is large
    int run  # steps that the fast form can take without rescaling: a power of two
    bint faint  # some start or transition probability is tiny, yet not zero
    bint faint_emissions
    # Call this before reading the links' wide numbers or, with `best`, any table of logs.
    void (*complete)(void* deferred, bint best) noexcept nogil
    void* deferred

    Py_ssize_t n_parts
    const Part* parts
    # Set if the only part is a lookup table (see tables.pxi): the same, of plain probabilities.
    const Part* likelihoods
    Py_ssize_t n_columns
    const Support* supports
    Py_ssize_t scratch_per_step
    Py_ssize_t scratch_fixed
    Py_ssize_t least_block  # steps for each lane that make a call of the families worthwhile

    # Statistics are laid out as starts, ends, moves (shaped like `outgoing`), emissions.
    Py_ssize_t moves_at
    Py_ssize_t emissions_at
    Py_ssize_t n_statistics

    # Rough cycles for one forward step of all the lanes, and of one piece alone.
    double lanes_cost
    double serial_cost


# A stretch of one sequence. `entry` and `exit` are predicted state vectors, as N mantissas
# and then N exponents (for Viterbi, as N logs). `head` and `tail` are posteriors, at the
# first step and at step `own` (for Viterbi, one state number).
cdef struct Piece:
    int64_t first
    int64_t length
    int64_t first_pair  # its first row of ξ, which has one row less for each sequence
    bint opens  # it begins its sequence
    bint closes  # it reaches the end of its sequence
    bint tail_known  # `tail` is given, for the last step
    double weight
    double score
    double* entry  # NULL for the model's start
    double* exit
    double* head
    double* tail


cdef struct Input:
    const char* values  # C-contiguous, [row][column]
    Element element
    const int64_t* labels  # the known state of each row, or -1; may be NULL


ctypedef Status (*Poll)(void* caller, double cycles) noexcept nogil


# What to do with some pieces.
cdef struct Task:
    const Model* model
    Operation operation
    bint best  # maximise over paths instead of summing
    bint wide  # skip the fast form; the kernel sets this when the fast form fails
    Input input
    int64_t own  # steps from here on only look ahead: they give no output and no score
    int64_t longest  # a bound on the pieces' lengths, which sizes the workspace
    const int64_t* next_firsts  # where the next LANES pieces begin, if not after these; or NULL
    void* output
    bint cold_output  # it will not be found in the cache, nor stay there
    double* statistics
    double* settled  # if set, statistics are moved here now and then, to limit rounding
    int64_t unsettled  # steps since then
    double* workspace
    # What it holds for keyed.pxi and memo.pxi: 0 in a new workspace, -1 for nothing.
    int tabulated
    int memorised
    Poll poll  # called after every block, if set
    void* caller


# The kernels of one instruction set.
cdef struct Kernel:
    # In doubles, for pieces that come one at a time or, with `lanes`, also together.
    Py_ssize_t (*workspace_size)(const Task*, bint lanes) noexcept nogil
    # The steps that lanes can sweep both ways without repeating any, at least.
    int64_t (*lattice_span)(const Task*) noexcept nogil
    # Up to LANES pieces, longest first. A lone piece is swept with its states in the vectors.
    Status (*sweep)(Task*, Piece** pieces, int count) noexcept nogil
    void (*derive_forms)(Weights*, Py_ssize_t count) noexcept nogil
    void (*backpointers)(const Model*, const double*, int64_t, int64_t*, double*) noexcept nogil
    bint (*find_family)(const char* name, Part*) noexcept nogil
    double (*multiply_adds)(int64_t rounds, double* sink) noexcept nogil


cdef inline Py_ssize_t round_up(Py_ssize_t count, Py_ssize_t multiple) noexcept nogil:
    return (count + multiple - 1) // multiple * multiple


cdef inline Py_ssize_t result_columns(const Task* task) noexcept nogil:
    """The values in a row of the output, other than ξ."""
    if task.operation in (SCORE, SEAMS, PAIRS, COUNTS):
        return 0
    return 1 if task.operation in (STEP_SCORES, PATH) else task.model.n_states


cdef inline Py_ssize_t element_size(Element element) noexcept nogil:
    if element in (FLOAT64, INT64, UINT64):
        return 8
    if element in (FLOAT32, INT32, UINT32):
        return 4
    return 2 if element in (INT16, UINT16) else 1
