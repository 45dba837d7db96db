"""What members write about a run: attestations and reports."""
