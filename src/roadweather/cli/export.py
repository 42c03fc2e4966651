"""`roadweather export`."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from typer import Argument, Option

from roadweather.runs.model_files import SHIPPED, head_of, onnx_file
from roadweather.schema.errors import InputError
from roadweather.schema.storage import write_bytes


def export(
    model: Annotated[
        str, Argument(help="A run folder, a checkpoint, road, road-large or an ONNX file.")
    ],
    int8: Annotated[bool, Option("--int8", help="Quantise, unless validation gets worse.")] = False,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Default: in the run folder.")
    ] = None,
    without_backbone: Annotated[
        bool, Option("--without-backbone", help="Leave out a frozen backbone that the hub has.")
    ] = False,
    hub_name: Annotated[
        str | None, Option(help="The hub's name for that backbone, if it was read from a folder.")
    ] = None,
) -> None:
    """Write a model as one ONNX file."""
    # `weather` and `fog` have no file of their own, and are likely names for a run folder.
    if head_of(model) and not Path(model).is_dir():
        raise InputError(f"{model} is a head of road: export road, which has them all")
    is_named = model in SHIPPED and not head_of(model)
    is_file = is_named or (model.endswith(".onnx") and not Path(model).is_dir())
    if hub_name and not without_backbone:
        raise InputError("--hub-name needs --without-backbone")
    if int8 and (is_file or without_backbone):
        raise InputError("--int8 needs a run's photos and its whole model")
    if output and output.suffix != ".onnx":
        raise InputError(f"{output} should end in .onnx")
    if not (is_file or without_backbone):
        print(_export_run(model, output, int8))
        return
    if output is None:
        raise InputError("give -o FILE")

    if without_backbone:
        from roadweather.runs.thin_models import remove_backbone

        with TemporaryDirectory() as scratch:
            whole = onnx_file(model) if is_file else _export_run(model, Path(scratch, "whole.onnx"))
            remove_backbone(whole, output, hub_name)
    elif is_named:
        write_bytes(output, onnx_file(model).read_bytes())
    else:
        from roadweather.runs.thin_models import add_backbone

        add_backbone(onnx_file(model), output)
    print(output)


def _export_run(run: str, output: Path | None, int8: bool = False) -> Path:
    from roadweather.inference.runtime import verdicts
    from roadweather.runs.exporting import export_run

    return export_run(Path(run), output, verdicts if int8 else None)
