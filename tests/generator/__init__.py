# SPDX-License-Identifier: GPL-2.0-only
"""Small C programs with sharing, drawn from a seed. Built with FIXED, each is its twin, which has none."""
