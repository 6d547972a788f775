"""The server's memory budget: its size, its division between collections, and each request's reservation."""
