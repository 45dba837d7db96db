"""Formats that are tables, and the reading of tables as people save them."""
