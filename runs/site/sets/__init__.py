"""Published result sets and the leaderboard. `scoring.py` scores a set, and `boards.py` stores that."""
