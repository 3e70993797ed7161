"""Labelling images and volumes: pixels become rows for the recipe, and its forest labels tile after tile."""
