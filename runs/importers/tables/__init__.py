"""Importers for tabular formats, and the code that works out what a table's columns and cells mean."""
