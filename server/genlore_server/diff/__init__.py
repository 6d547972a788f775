"""The differences between two runs: in their results and in their inputs."""
