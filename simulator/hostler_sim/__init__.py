"""A simulated GitHub and AWS, and checks of Hostler's promises against them."""
