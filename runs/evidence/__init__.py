"""Pure rules for what a measurement shows: ranks, verdicts, evidence levels and GPU figures."""
