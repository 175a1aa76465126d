"""Quality and speed, measured through the HTTP API. See docs/benchmarks.md."""
