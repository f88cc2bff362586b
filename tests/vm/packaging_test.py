# SPDX-License-Identifier: GPL-2.0-only
"""The way of building the module that no guest exercises."""

import unittest

import build


class Packaging(unittest.TestCase):
    def test_sparse(self):
        # They share a tree, so they must not run at once.
        build.module("6.1")
        build.make_for_kernel("6.1", "module-sparse")
