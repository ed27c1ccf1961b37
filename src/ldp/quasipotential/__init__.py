"""Learning the quasipotential V: its training sets, the recipes, and its values with their errors."""
