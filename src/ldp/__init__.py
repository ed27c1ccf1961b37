"""Mean exit times of noisy systems."""
