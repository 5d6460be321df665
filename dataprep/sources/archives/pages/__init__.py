"""Read a column of Parquet whose pages are too large for memory."""
