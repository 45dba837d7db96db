"""Every write to a case, and the rules for who makes it."""
