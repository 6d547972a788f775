"""Large writes as a series of short transactions, whose rows all become visible in the last one."""
