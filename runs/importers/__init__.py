"""One module a format: bytes in, manifests and source facts out."""
