"""Getting responses from models, and keeping them."""
