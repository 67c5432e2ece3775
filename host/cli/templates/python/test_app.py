"""Unit tests, which need no build: `python -m unittest`."""

import unittest

from app import plugin
from fnsmith import testing


class PluginTest(unittest.TestCase):
    def test_pods_get_the_label(self) -> None:
        output = testing.run(plugin, config={"team": "blue"})
        labels = output.workloads[0].template["metadata"]["labels"]
        self.assertEqual(labels["team"], "blue")
