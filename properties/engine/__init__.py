"""The search engine that every claim uses. It imports no domain."""
