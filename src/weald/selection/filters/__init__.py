"""Judging each column by itself."""
