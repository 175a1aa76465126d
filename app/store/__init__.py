"""Tables and queries. Functions take a connection and never commit."""
