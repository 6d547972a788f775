"""The lexicographic search for fitness terms with `priority`: one stage of the ordinary search per tier."""
