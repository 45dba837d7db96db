"""What the site's layout needs."""
