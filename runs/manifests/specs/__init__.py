"""The `spec` of each kind: the part of a manifest that its digest covers."""
