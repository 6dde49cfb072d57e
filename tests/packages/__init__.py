"""What is installed, used from outside the checkout."""
