"""The methods that fine-tune the encoder: USNID and CsePL, at the efforts `thorough` and `paper`."""
