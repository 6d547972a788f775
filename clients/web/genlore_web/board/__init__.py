"""The group board, and the pages that compare, repair, publish and export a grouping."""
