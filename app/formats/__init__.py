"""The files that users send and get back."""
