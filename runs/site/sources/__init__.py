"""Where runs come from. To add a curated source, add one module to `curated/`."""
