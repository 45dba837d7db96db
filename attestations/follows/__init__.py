"""What members follow, and their mail about it."""
