"""The words that say how a question is asked, and not what it asks for."""

import re

from runs.site.search.words import words_of

# These are never looked up.
FILLER = frozenset(
    """
    a about actually after against all also am an and any anybody anyone anything are around as at be beat beats been
    before being bench benchmark benchmarked benchmarks best better between but by call can card case check choice
    choose compare compared comparison cost costs could data did do does doing done during each else expect fast faster
    fastest find for from get gets getting give go going good got gpu gpus had has have help here hey hi how i if impl
    implementation implementations in into is it its just kernel kernels know latency like long look looking many me
    measured more most much my need needs no not number numbers of ok on one only op ops or our out over pass per perf
    performance pick please pls quick quicker quickest really recommend result results run running runs say see should
    show size sizes slow slower so some something speed speedup speedups still take takes tell than thanks that
    the their them then there these they think this those time timed times timing timings to too try trying up us use
    used using versus very vs want was way we what whats when where whether which while who why will win wins with
    without worth would you your
    """.split()  # noqa: SIM905
)

# These are looked up, since a name may have them. An answer that does without them is still a match.
_EVERYDAY = frozenset(
    """
    able above achievable achieve achieved achieves across activation advice again against ago ahead almost alone along
    already alternative always another answer anyway anywhere apply approx approximately aren art ask assuming attain
    attainable attained available avg away awesome back backend backends bad ballpark bandwidth baseline baselines
    basically became because become been behind believe below bench big bit both bottleneck bound box breakdown broken
    budget bug buy came cant capable care case cases ceiling change checked close closest cluster code come comes common
    comparable comparing compete competitive config configuration confused considering context cool correct cost couple
    curious current currently custom day debugging decent default deploy deployed deploying deployment details device
    didn difference different dim dimension discussion doesn dominate dont down drop dtype due e e2e eat efficiency
    efficient eg either end enough estimate estimated estimates etc even ever every everybody exactly example exist
    exists expectation expectations expected experience f far faster feasible feature feel feels few figure figures fine
    first fit fits flops folks found fraction framework frameworks function functional further fused fusion g gain gap
    gb gbps general generate generates generating given gives goal goes gonna got great guess guys half happen happens
    hardware having hbm hello help helpful helps her hers high higher highest him hint his hit hitting hoping host
    hosting hour huge idea ideas ie im implementation implemented improve improvement inference info input inputs
    instance instead interested investigating isn issue iteration iterations ive just keep kind kindly known large
    largest last latest layer least less let lets lib libraries library likely limit list load looks lookup loss lot low
    lower lowest machine make makes matter max maximum may maybe measure measurement measurements measures measuring
    memory microseconds might milliseconds mine misc mnk model models modern module move moving ms must near nearly
    never new newer next nice nn nobody node normal note notice noticed now numbers observe observed observing off often
    okay old older once oom operation operator opinion optimal optimised optimized option options ordinary other others
    ours outperform own paid pass passes peak people per percent perform performing performs phase plain plan planning
    point poor poorly popular possible practice precision predict predicted pretty price probably problem process prod
    production profile profiling published put question quite ran rate rather reach reachable reaches reaching real
    realistic realistically reasonable recently record recorded records reference regarding regime regular related
    relative rent rented report reported reports request right roofline rough roughly runtime same sane sanity saturate
    save saving scale scenario sec second seconds seeing seem seems seen sense sequence serve served server serving set
    setting settings setup shape shapes share shot shows similar simple since single sizing skinny slowdown slowly small
    solution somebody someone sota speeds spend spent stack standard start state step steps such suggest suggestions
    support supported supposed sure switch switching taking target team tested testing tflop tflops than thank theirs
    then theoretical thing things though thought thoughts through throughput tiny tip tips today together tok token
    tokens top total tps train training tuned twice type typical typically under understand until upper us usage use
    uses usual usually util utilisation utilization value vanilla version versions versus via vs w wall wanna wasn week
    weight weights well went were whole within won wondering work working workload workloads works worse worst write
    written wrong wrote x yes yesterday yet
    """.split()  # noqa: SIM905
)
_KNOWN = FILLER | _EVERYDAY


def is_everyday(typed: str) -> bool:
    return all(not _KNOWN.isdisjoint(_stems(word)) for word in words_of(typed))


def _stems(word: str) -> set[str]:
    stem = re.sub("(?<=...)(ing|ed|ly|s)$", "", word)
    return {word, stem, f"{stem}e"}
