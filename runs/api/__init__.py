"""The catalogue's JSON API."""
