"""report.html: one file to look at and listen to."""
