"""What every request passes through: the page cache, errors, health, throttles and logs."""
