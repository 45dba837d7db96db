"""Members, their roles and their API keys."""
