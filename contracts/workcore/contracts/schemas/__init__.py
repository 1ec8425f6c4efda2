"""The generated JSON Schemas and AsyncAPI document. `python -m workcore.contracts.schemas` writes them."""

from pathlib import Path

FOLDER = Path(__file__).parent
CONFIG_SCHEMA = FOLDER / "config.schema.json"
CONFIG_SCHEMA_COPY = ".workcore.schema.json"
"""Its name in a repository, where every teammate's editor finds it."""
