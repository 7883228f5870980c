"""What core adds to facerec."""
