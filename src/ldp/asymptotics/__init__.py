"""Mean exit times in the limit of weak noise: tau ~ prefactor * eps^eps_power * exp(barrier / eps)."""
