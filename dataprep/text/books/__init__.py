"""The text of a book, as a reader would speak it."""
