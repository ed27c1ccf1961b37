"""Rare detours that dominate a mean time, from what all the methods have found."""
