"""The conventions of the JSON API."""
