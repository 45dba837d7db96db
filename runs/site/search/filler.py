"""Stop words: those that say how a question is asked, and not what it asks for."""

FILLER = frozenset(
    """
    a about actually after against all also am an and any anybody anyone anything are around as at be beat beats been
    before being bench benchmark benchmarked benchmarks best better between but by call can card case check choice
    choose compare compared comparison cost costs could data did do does doing done during each else expect fast faster
    fastest find for from get gets getting give go going good got gpu gpus had has have help here hey hi how i if impl
    implementation implementations in into is it its just kernel kernels know latency like long look looking many me
    measured more most much my need needs no not number numbers of ok on one only op ops or our out over pass per perf
    performance pick please pls quick quicker quickest really recommend result results run running runs say see should
    show size sizes slow slower slowest so some something speed speedup speedups still take takes tell than thanks that
    the their them then there these they think this those time timed times timing timings to too try trying up us use
    used using versus very vs want was way we what whats when where whether which while who why will win wins with
    without worth would you your
    """.split()  # noqa: SIM905
)
