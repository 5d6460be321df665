"""--speakers: cut where the voice changes, give each clip its vector, and find out whose voice that is."""
