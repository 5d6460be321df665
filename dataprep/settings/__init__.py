"""Pipeline files: their keys, and reading and checking them."""
