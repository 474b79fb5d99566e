"""The Hugging Face dataset and its card."""
