"""A bundle with int8 layers as C sources, for a program with no files and no heap."""

import json
import textwrap

import numpy as np

from hypee import _core

NAME = "hypee_model_image"
WORDS_PER_LINE = 4

HEADER = """\
/* Written by hypee-export --c. Pass these to hypee_model_from_image.
 *
{licences}
 */
#ifndef HYPEE_MODEL_IMAGE_H
#define HYPEE_MODEL_IMAGE_H

#include <stdint.h>

#define HYPEE_MODEL_IMAGE_SIZE {image_size}u
/* Enough for a detector with the default options, on any processor. */
#define HYPEE_MODEL_DETECTOR_SIZE {detector_size}u

#ifdef __cplusplus
extern "C" {{
#endif

extern const uint64_t {name}[HYPEE_MODEL_IMAGE_SIZE / 8];

#ifdef __cplusplus
}}
#endif

#endif
"""


def _comment_lines(texts: list[str]) -> str:
    """Nothing in them can end the comment, or join two lines."""
    kept = ("".join(c if c.isalnum() or c in " .,:;()-_" else " " for c in text) for text in texts)
    return "\n".join(f" * {line}" for text in kept for line in textwrap.wrap(text, 96)) or " *"


def c_sources(bundle: bytes) -> dict[str, bytes]:
    """By file name."""
    model = _core.Model(bundle)
    words = [f"0x{word:016x}," for word in np.frombuffer(model.image(), "<u8").tolist()]
    lines = ("".join(words[i : i + WORDS_PER_LINE]) for i in range(0, len(words), WORDS_PER_LINE))
    header = HEADER.format(
        licences=_comment_lines(list(map(str, json.loads(model.manifest).get("licences", ())))),
        image_size=model.image_size,
        detector_size=model.detector_size(),
        name=NAME,
    )
    source = f'#include "{NAME}.h"\n\nconst uint64_t {NAME}[] = {{\n' + "\n".join(lines) + "\n};\n"
    return {f"{NAME}.h": header.encode(), f"{NAME}.c": source.encode()}
