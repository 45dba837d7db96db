"""Pages and JSON for runs, operations, GPUs, records, comparisons and citations."""
