import gc


def freeze_gc() -> None:
    """Keep the garbage collector from walking all that is loaded by now, which stays for good."""
    gc.freeze()
    gc.set_threshold(10_000)
