"""The model, the parsers and the decision. No I/O, no clock: callers pass in text, time and randomness."""
