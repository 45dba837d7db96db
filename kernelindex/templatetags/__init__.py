"""Template tags for the site's layout."""
