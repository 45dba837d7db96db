"""Who maintains a project, whether it is trusted, and what it may upload."""
