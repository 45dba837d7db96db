"""What has happened to a run, operation, model or project, for feeds and followers' mail."""
