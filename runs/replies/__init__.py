"""What the API replies. The site builds these classes, and the client reads its replies into them."""
