"""The command line and the HTTP client; wires the gateway and the workers together."""
