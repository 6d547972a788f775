"""`target`: rules about the mean of a number, as subgroups (Klösgen, 1996) or as a regression rule list."""
