"""kernelindex.com's dialect, over this site's records. A fact that is not held here is null or empty."""
