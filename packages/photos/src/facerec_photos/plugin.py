"""What this package adds to facerec."""
