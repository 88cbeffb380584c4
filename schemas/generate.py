"""`make schemas`: writes the JSON Schemas beside this file from the models."""

import json
from pathlib import Path

from pydantic.json_schema import GenerateJsonSchema

from recruiter.contract import Answer, Job, Options, Recruitment, Report


def schemas() -> dict[Path, str]:
    return {
        Path(__file__).with_name(f"{model.__name__.lower()}.json"): json.dumps(
            {"$schema": GenerateJsonSchema.schema_dialect} | model.model_json_schema(), indent=2, ensure_ascii=False
        )
        + "\n"
        for model in (Options, Recruitment, Answer, Job, Report)
    }


if __name__ == "__main__":
    for file, text in schemas().items():
        file.write_text(text, encoding="utf-8")
