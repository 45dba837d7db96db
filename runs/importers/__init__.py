"""Importers for result files, one module per format. Each turns a file's bytes into manifests and facts."""
