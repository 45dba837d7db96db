"""Search: one box that takes words and filters, and finds comparison groups."""
