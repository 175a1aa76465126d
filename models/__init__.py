"""The science. Text and arrays in, text and arrays out."""
