"""Turning what is known of predictions into cases, and trying the version that learns from them."""
