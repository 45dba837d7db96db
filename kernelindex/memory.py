import gc


def freeze_gc() -> None:
    """Exempt everything loaded so far from garbage collection, since it is never freed, and collect less often."""
    gc.freeze()
    gc.set_threshold(10_000)
