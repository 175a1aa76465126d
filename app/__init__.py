"""The HTTP gateway, the store and the file formats."""
