"""Prepared datasets as DATA. Each is called a part, and its clips are taken as they are where the pipeline allows."""
