"""The model file, and pickles made by earlier releases."""
