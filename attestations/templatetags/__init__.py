"""What templates need to show cases."""
