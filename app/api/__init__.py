"""Routes, schemas and the middleware around them."""
