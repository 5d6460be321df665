"""The first stage: look through DATA, and store what is to be done."""
