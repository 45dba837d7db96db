"""Tables of timings that are too large to keep as runs, held as Parquet."""
