"""Template tags and filters for cases and contributions."""
