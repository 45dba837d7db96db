"""The code that runs in the same process as the timed code. It reports values and times, and decides nothing."""
