"""Source names that mean the same on every site."""

MEMBER_PREFIX = "member-"  # members' sources have opaque slugs that start with this
RERUNS_SOURCE = "controlled-reruns"
HARNESS_FAMILY = "kernelindex_harness"  # the comparability family of runs timed by KernelIndex's own harness
