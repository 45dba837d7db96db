"""An API compatible with kernelindex.com's (its "dialect"). A fact that this site lacks is null or empty."""
