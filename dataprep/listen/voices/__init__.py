"""Who speaks: where the voice changes, what a voice sounds like, and which voices are one."""
