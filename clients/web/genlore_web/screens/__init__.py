"""The knowledge base and rules screens. Importing a module registers its pages."""
