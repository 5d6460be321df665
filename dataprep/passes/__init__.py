"""The passes, with a module or a folder for each. `sequence.py` gives their order."""
