"""One box for words and filters. The results are comparison groups."""
