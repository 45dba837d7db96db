"""Imports in their own processes."""

from tests.support.live import wait_until


def table(site, name, sizes):
    """Three implementations at each size."""
    rows = [
        f"softmax,k{kernel},NVIDIA L4,{size},{1 + kernel + size / 1000:.3f}" for size in sizes for kernel in range(3)
    ]
    path = site.folder / f"{name}.csv"
    path.write_text("\n".join(["operation,implementation,gpu,n,time (ms)", *rows]))
    return path


def importing(site, source, path):
    return site.process(path.stem, "import", str(path), "--source", source, "--machine", "box")


def wait_for_runs(site, source, count=1):
    wait_until(lambda: site.source_size(source) >= count, seconds=120)
