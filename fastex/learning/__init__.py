"""Classifying texture features. Nothing is imported here: scikit-learn takes a second to load."""
