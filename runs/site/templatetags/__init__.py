"""What templates need to show figures and charts."""
