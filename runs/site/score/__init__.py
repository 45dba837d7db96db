"""`/score`, which checks a visitor's own results and stores nothing."""
