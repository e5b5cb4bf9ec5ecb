"""Lets tools that expect a setup.py build mek; pyproject.toml holds the settings."""

from setuptools import setup

setup()
