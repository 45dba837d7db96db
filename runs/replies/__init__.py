"""The API's reply classes. The site builds them, and the client parses replies into them."""
