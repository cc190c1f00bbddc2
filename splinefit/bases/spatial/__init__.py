"""Bases that are made from distances between points, or from which areas are neighbours."""
