"""The project that `fnsmith plugin new` writes."""

import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[3]


class TemplateTest(unittest.TestCase):
    def test_its_unit_test_passes_with_nothing_installed(self):
        project = Path(self.enterContext(tempfile.TemporaryDirectory())) / "project"
        shutil.copytree(REPOSITORY / "host/cli/templates/python", project)
        shutil.copytree(REPOSITORY / "plugins/sdk-python/fnsmith", project / "fnsmith")

        # -E and -S hide PYTHONPATH and every installed package.
        command = [sys.executable, "-E", "-S", "-m", "unittest"]
        result = subprocess.run(
            command, cwd=project, capture_output=True, text=True, check=False
        )
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertIn("Ran 1 test", result.stderr)
