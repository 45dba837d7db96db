"""Figures as words, tables and the geometry of charts."""
