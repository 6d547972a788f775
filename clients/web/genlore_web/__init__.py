"""The web console. It reaches the knowledge base only through the client."""
