"""The parts of the prover's front: a claim, the arguments for it, and the replay of z3's inputs."""
