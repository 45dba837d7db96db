"""Contributions and moderation over JSON, through the same functions as the pages."""
