"""The stored format, its reader, and the selection and splits that fill it."""
