"""Labelling images and volumes: pixels become rows for the pipeline, whose forest labels tile after tile."""
