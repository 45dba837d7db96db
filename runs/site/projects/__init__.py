"""Projects: their revisions, series and slowdowns."""
