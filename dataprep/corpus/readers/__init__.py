"""The readers: they obey a layout, whether it was stated or proposed, and guess nothing."""
