"""The run record: read once from the tables, then shown as HTML, JSON or a citation."""
