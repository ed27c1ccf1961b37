"""Learning the quasipotential V: collocation sets, the two training recipes and error measures."""
