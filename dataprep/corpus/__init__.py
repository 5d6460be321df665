"""What is in DATA: the audio, its transcripts, speakers and splits."""
