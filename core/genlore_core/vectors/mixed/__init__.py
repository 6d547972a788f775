"""`type: mixed`: named variables of several types, which are searched as one vector."""
