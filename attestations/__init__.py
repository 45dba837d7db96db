"""What people contribute, and its moderation."""
