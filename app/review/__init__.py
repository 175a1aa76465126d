"""The decisions that people make about intents, and their effect on this job and the next."""
