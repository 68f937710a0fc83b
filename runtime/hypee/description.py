"""What a bundle holds, for people and for programs."""

from typing import Any

from hypee.model import Model
from hypee.report import Table


def device_needs(model: Model) -> dict[str, int | None]:
    """In bytes, without the library's code. Only int8 layers run with no operating system."""
    core = model.core
    sizes = {"flash_bytes": core.image_size, "ram_bytes": core.detector_size()}
    return {name: size if core.has_layers else None for name, size in sizes.items()}


def device_rows(needs: dict[str, Any]) -> Table:
    def size(count: int | None) -> str:
        return "see --int8" if count is None else f"{count / 1024:,.0f} KiB"

    return [
        ["firmware's flash, for the model", size(needs["flash_bytes"])],
        ["firmware's RAM, for a detector", size(needs["ram_bytes"])],
    ]


def description(model: Model) -> dict[str, Any]:
    manifest, core = model.manifest, model.core
    exits = [
        {
            "head": entry["head"]["kind"],
            "dimension": entry["head"]["dimension"],
            "macs": exit.stage_macs + core.steps * exit.head_macs,
        }
        for entry, exit in zip(manifest["exits"], core.exits, strict=True)
    ]
    return {
        "labels": model.labels,
        "enrolled": model.enrolled,
        "tree": model.tree.children(),
        "sample_rate": model.sample_rate,
        "tile_seconds": core.step_seconds * core.steps,
        "context_tiles": core.context,
        "stages": "int8 layers" if core.has_layers else "ONNX graphs",
        "default_trigger": manifest["calibration"]["default_trigger"],
        "can_enrol": "enrolment" in manifest,
        **device_needs(model),
        "exits": exits,
        "licences": manifest.get("licences", []),
    }


def summary_tables(about: dict[str, Any]) -> list[Table]:
    facts = [
        ["labels", str(len(about["labels"]))],
        ["groups", str(len(about["tree"]))],
        ["enrolled sounds", str(len(about["enrolled"])) if about["can_enrol"] else "not possible"],
        ["sample rate", f"{about['sample_rate']} Hz"],
        ["context", f"{about['context_tiles']} x {about['tile_seconds']:.3g} s"],
        ["stages", about["stages"]],
        ["default trigger", about["default_trigger"]],
        *device_rows(about),
    ]
    costs, total, spent = (
        [["exit", "head", "dimension", "MACs per tile", "so far"]],
        sum(e["macs"] for e in about["exits"]),
        0,
    )
    for number, exit in enumerate(about["exits"], start=1):
        spent += exit["macs"]
        costs.append(
            [
                str(number),
                exit["head"],
                str(exit["dimension"]),
                f"{exit['macs']:,}",
                f"{spent / total:.0%}",
            ]
        )
    return [[["model", ""], *facts], costs]
