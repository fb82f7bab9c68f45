# The k best paths, from Viterbi's δ. Read backward, every path follows a better one for a
# while, takes a detour to another predecessor, and then follows the best predecessors. A detour
# loses a known amount, so a heap of detours yields the paths in order.


cdef struct Detour:
    double loss  # against the best path
    int64_t parent  # the rank of the path that it leaves
    int64_t step
    int64_t link


cdef struct Heap:
    Detour* items
    int64_t size
    int64_t room
    int64_t wanted  # how many more will be taken
    double cutoff  # a loss that is too large to be among those


cdef int compare(const void* a, const void* b) noexcept nogil:
    cdef const Detour* first = <const Detour*>a
    cdef const Detour* second = <const Detour*>b
    if first.loss != second.loss:
        return -1 if first.loss < second.loss else 1
    if first.parent != second.parent:
        return -1 if first.parent < second.parent else 1
    return (first.step > second.step) - (first.step < second.step)


cdef int push(Heap* heap, Detour detour) except -1 nogil:
    cdef void* grown
    if heap.size > 2 * heap.wanted + 8:
        qsort(heap.items, heap.size, sizeof(Detour), compare)  # a sorted array is a heap
        heap.size = heap.wanted
        heap.cutoff = heap.items[heap.size - 1].loss
    if heap.size == heap.room:
        heap.room = 2 * heap.room + 64
        grown = realloc(heap.items, heap.room * sizeof(Detour))
        if grown == NULL:
            raise MemoryError("no memory is left for ranking the paths")
        heap.items = <Detour*>grown
    cdef int64_t at = heap.size
    heap.size += 1
    while at and compare(&detour, heap.items + (at - 1) // 2) < 0:
        heap.items[at] = heap.items[(at - 1) // 2]
        at = (at - 1) // 2
    heap.items[at] = detour
    return 0


cdef Detour pop(Heap* heap) noexcept nogil:
    cdef Detour least = heap.items[0], last = heap.items[heap.size - 1]
    cdef int64_t at = 0, child = 1
    heap.size -= 1
    heap.wanted -= 1
    while child < heap.size:
        child += child + 1 < heap.size and compare(heap.items + child + 1, heap.items + child) < 0
        if compare(&last, heap.items + child) <= 0:
            break
        heap.items[at] = heap.items[child]
        at, child = child, 2 * child + 1
    heap.items[at] = last
    return least


cdef inline double score_by(const Walk* walk, const double* delta, int64_t link) noexcept nogil:
    return delta[walk.sources[link]] + walk.weights[link]


cdef inline Detour next_detour(
    const Walk* walk, const double* delta, int64_t state, int64_t usual, int64_t after
) noexcept nogil:
    """The best link into a state, but for that from `usual` and those ranked up to `after`."""
    cdef double ceiling = INFINITY if after < 0 else score_by(walk, delta, after)
    cdef double score, best = -INFINITY, usual_score = 0
    cdef int64_t link, chosen = walk.starts[state]
    cdef bint own
    for link in range(walk.starts[state], walk.starts[state + 1]):
        score = score_by(walk, delta, link)
        own = walk.sources[link] == usual
        usual_score = score if own else usual_score
        if own | (score > ceiling) | ((score == ceiling) & (link <= after)):
            score = -INFINITY
        chosen = link if score > best else chosen
        best = max(best, score)
    return Detour(max(usual_score - best, 0), 0, 0, chosen)


cdef struct Ranking:
    const double* delta  # the sequence's own rows
    int64_t length
    int64_t* paths  # [rank][step], with Viterbi's path first
    int64_t stride
    double* losses  # of each path
    double* least  # the loss of the best detour at each step of the first path


cdef inline int offer(
    const Walk* walk, const Ranking* ranking, Heap* heap, int64_t rank, int64_t step, int64_t after
) except -1 nogil:
    """Queue the next detour from one step of a path."""
    cdef const int64_t* path = ranking.paths + rank * ranking.stride
    cdef int64_t state = path[step + 1] if step + 1 < ranking.length else walk.n_states
    cdef const double* delta = ranking.delta + step * walk.n_states
    cdef Detour detour = next_detour(walk, delta, state, path[step], after)
    if rank == 0 and after < 0:
        ranking.least[step] = detour.loss
    detour = Detour(detour.loss + ranking.losses[rank], rank, step, detour.link)
    return push(heap, detour) if detour.loss < heap.cutoff else 0


cdef int64_t rank_sequence(Walk* walk, const Ranking* ranking, Heap* heap) except -1 nogil:
    """Returns how many paths there are."""
    cdef const int64_t* best = ranking.paths
    cdef int64_t* path
    cdef const double* delta
    cdef int64_t step, merged, rank = 1, n = walk.n_states
    cdef Detour detour
    ranking.losses[0] = 0
    for step in range(ranking.length if heap.wanted else 0):
        offer(walk, ranking, heap, 0, step, -1)
        pace(walk, n)
    while heap.wanted and heap.size:
        detour = pop(heap)
        ranking.losses[rank] = detour.loss
        path, merged = ranking.paths + rank * ranking.stride, detour.step
        memcpy(
            path + merged, best + detour.parent * ranking.stride + merged,
            (ranking.length - merged) * sizeof(int64_t),
        )
        path[merged] = walk.sources[detour.link]
        while merged and path[merged] != best[merged]:
            delta = ranking.delta + (merged - 1) * n
            path[merged - 1] = walk.sources[next_detour(walk, delta, path[merged], -1, -1).link]
            merged -= 1
            pace(walk, 2 * n)
        memcpy(path, best, merged * sizeof(int64_t))
        if heap.wanted:
            offer(walk, ranking, heap, detour.parent, detour.step, detour.link)
            for step in range(detour.step):
                if step >= merged or ranking.least[step] + detour.loss < heap.cutoff:
                    offer(walk, ranking, heap, rank, step, -1)
        pace(walk, ranking.length + 100)
        rank += 1
    return rank


def rank_paths(
    Graph incoming, const double[:, ::1] delta, const int64_t[::1] bounds, int64_t[:, ::1] paths,
    double[:, ::1] losses, int64_t[::1] counts, const uint8_t[::1] stop,
):
    """Given Viterbi's paths in paths[0] and log weights, fill in the later rows.

    Sequence s gets counts[s] paths, each losses[s, rank] worse than its first.
    """
    cdef Walk walk = walk_of(incoming, delta, stop)
    cdef Heap heap = Heap(NULL, 0, 0, 0, 0)
    cdef double[::1] least = np.empty(np.diff(bounds).max(initial=1))
    cdef Ranking ranking
    cdef int64_t s
    try:
        with nogil:
            for s in range(counts.shape[0]):
                heap = Heap(heap.items, 0, heap.room, paths.shape[0] - 1, INFINITY)
                ranking = Ranking(
                    walk.table + bounds[s] * walk.n_states, bounds[s + 1] - bounds[s],
                    &paths[0, bounds[s]], paths.shape[1], &losses[s, 0], &least[0],
                )
                counts[s] = rank_sequence(&walk, &ranking, &heap)
    finally:
        free(heap.items)
