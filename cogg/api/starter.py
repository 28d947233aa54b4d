"""Writing a starter project."""

import json
from importlib import resources
from pathlib import Path

from cogg.flows import deploying
from cogg.flows.config.load import json_schema, load
from cogg.kernel.failures import ConfigError

SCHEMA_FILE = "cogg.schema.json"


def schema_text() -> str:
    return json.dumps(json_schema(), indent=2) + "\n"


def init(config: Path) -> list[Path]:
    """Write a cogg.yaml, the schema that editors check it by and prefect.yaml, and return their paths."""
    if config.exists():
        raise ConfigError("ALREADY_EXISTS", f"{config} exists already, and was left as it is.")
    config.parent.mkdir(parents=True, exist_ok=True)
    config.write_bytes(resources.files("cogg").joinpath("starter.yaml").read_bytes())
    schema = config.with_name(SCHEMA_FILE)
    schema.write_text(schema_text())
    deploying.write_prefect_file(project := load(config))
    return [config, schema, deploying.prefect_file(project)]
