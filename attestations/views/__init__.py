"""The pages for contributors and moderators."""
