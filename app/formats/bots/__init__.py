"""The files of bot platforms. Their training examples are labels; their predictions are only hints."""
