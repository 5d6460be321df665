"""The detector: it looks at DATA, and proposes layouts. All guessing is done here."""
