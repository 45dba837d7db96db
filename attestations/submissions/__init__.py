"""A member's result files, from upload through preview to published runs."""
